/* Hides AVX-512, VNNI and AMX from a program, so that its libraries choose the kernels of an older CPU.

       cc -shared -fPIC -o avx2_only.so benchmarks/avx2_only.c
       LD_PRELOAD=$PWD/avx2_only.so python benchmarks/build.py POSTS

   Needs x86-64 Linux with `cpuid_fault` in /proc/cpuinfo: CPUID then traps, and the handler answers it. */

#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FEATURES_LEAF 7
#define AVX512_IN_EBX 0xdc230000u
#define AVX512_IN_ECX 0x00005842u
#define AVX512_AND_AMX_IN_EDX 0x03c0010cu

static void answer(int number, siginfo_t *info, void *context) {
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (info->si_code != SI_KERNEL || memcmp((void *)registers[REG_RIP], "\x0f\xa2", 2)) {
        signal(number, SIG_DFL);
        return;
    }
    unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX], a, b, c, d;
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 1);
    __cpuid_count(leaf, subleaf, a, b, c, d);
    syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0);
    if (leaf == FEATURES_LEAF && subleaf == 0)
        b &= ~AVX512_IN_EBX, c &= ~AVX512_IN_ECX, d &= ~AVX512_AND_AMX_IN_EDX;
    else if (leaf == FEATURES_LEAF)
        a = b = c = d = 0; /* AVX-VNNI, bf16 and all that came later. */
    registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
    registers[REG_RIP] += 2;
}

/* Python's faulthandler would take the signal over. */
int sigaction(int number, const struct sigaction *action, struct sigaction *old) {
    int (*real)(int, const struct sigaction *, struct sigaction *) = dlsym(RTLD_NEXT, "sigaction");
    return real(number, number == SIGSEGV && action && action->sa_sigaction != answer ? NULL : action, old);
}

__attribute__((constructor)) static void trap_cpuid(void) {
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = answer, .sa_flags = SA_SIGINFO}, NULL);
    if (syscall(SYS_arch_prctl, ARCH_SET_CPUID, 0)) {
        perror("This CPU or kernel cannot trap CPUID");
        _exit(1);
    }
}
