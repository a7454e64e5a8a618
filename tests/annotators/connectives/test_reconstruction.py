from collections import Counter

import pytest

from discorpus.annotators.connectives.articles import find_articles, same_text
from discorpus.annotators.connectives.lengths import LengthLimit
from discorpus.annotators.connectives.reconstruction import Dropped, reconstruct
from discorpus.annotators.connectives.splitting import split_as_paper, split_by_hash, split_by_name
from discorpus.annotators.spacy_tagger import SpacyTagger
from discorpus.schemas.connectives.example import Example
from discorpus.schemas.connectives.variants import Variant, all_variants
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.connectives.scoring.inventory import Inventory
from discorpus.trainers.connectives.scoring.scores import extraction_recovery
from tests.annotators.connectives.corpora import HEADER, pipe, write_article

TAGGER = SpacyTagger()
SALES = HEADER + "Sales fell.\nHowever, profit rose, Lee said.\n"
HOWEVER = pipe(SALES, "Sales fell", "profit rose", "However")


def read(root, **options):
    return [result for article in find_articles([root]) for result in reconstruct(article, TAGGER, **options)]


@pytest.fixture
def article(tmp_path):
    return lambda text, *lines, **options: read(write_article(tmp_path, "story", text, lines, **options))


def test_the_worked_example(article):
    (example,) = article(SALES, HOWEVER)
    assert Variant("depth1").input(example) == (
        "Comparison <sep> 12 <sep> none <sep> sales fell <sep> . <sep> none <sep> profit rose <sep> lee said."
    )
    assert example.texts(unstripped=True)[3:] == [",", "profit rose", ", Lee said."]
    assert example.target == "Sales fell. However, profit rose, Lee said."
    assert example.target[example.slot_start : example.slot_end] == "However"


def test_the_sixteen_variants_differ(article):
    (example,) = article(SALES, HOWEVER.replace("Contrast", "Concession.Arg2-as-denier"))
    assert len({(each.input(example), each.output(example)) for each in all_variants()}) == 16
    assert all(Variant.named(each.name) == each for each in all_variants(unstripped=True))


def test_inputs_do_not_say_whether_there_is_a_connective(article):
    implicit = HEADER + "Sales fell.\nProfit rose, Lee said.\n"
    (without,) = article(implicit, pipe(implicit, "Sales fell", "Profit rose"))
    assert without.texts() == article(SALES, HOWEVER)[0].texts()
    assert (without.connective, without.head, without.slot_start, without.slot_end) == ("none", "but", 12, 12)


def test_the_earlier_argument_owns_a_shared_sentence(article):
    text = HEADER + "Today, if it rains, Lee says, we stay in, sadly.\n"
    (example,) = article(text, pipe(text, "we stay in", "it rains", "if"))
    assert example.order == "21"
    assert example.texts() == ["", "we stay in", "sadly.", "today", "it rains", "lee says"]


def test_sentences_between_arguments_are_left_out(article):
    text = HEADER + "He said it rained.\nIt poured, too.\nNobody cared.\n\nThe café, then, shut.\n"
    (example,) = article(text, pipe(text, "it rained.\nIt poured", "shut", "then"))
    assert example.target == "He said it rained. It poured, too. The café, then, shut."
    assert example.texts()[:4] == ["he said", "it rained. It poured", "too.", "the café"]


def test_spacy_finds_sentences_and_a_bom_counts(article):
    text = "\ufeffThe café was shut . We went home . But nobody was there . It got dark ."
    line = pipe(text, "We went home .", "nobody was there .", "But")
    (example,) = article(text, line, encoding="utf-8", folder="ann")
    assert example.target == "We went home . But nobody was there ."


def test_every_sense_is_kept_or_has_a_reason(article):
    changes = [
        {9: "Contingency.Cause+belief.Reason+belief"},
        {0: "AltLex", 9: "Temporal.Synchronous"},
        {0: "EntRel", 8: ""},
        {27: "Rejected", 14: ""},
        {1: ""},
        {14: "9..14;15..19"},
        {20: "21..41"},
        {8: "Cmparison.Concession"},
    ]
    results = article(
        SALES, *(pipe(SALES, "Sales fell", "profit rose", "However", fields=each) for each in changes)
    )
    assert [each.sense for each in results[:2]] == [
        "Comparison.Contrast",
        "Contingency.Cause+Belief.Reason+Belief",
    ]
    assert " ".join(each.reason for each in results[2:]) == (
        "altlex altlex entrel rejected missing_span discontinuous overlap unknown_sense"
    )
    assert len({each.id for each in results}) == 10


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (SALES[:21], "latin-1", "ends past"),
        (SALES.replace("\n", "\r\n"), "latin-1", "do not fit"),
        (SALES.removeprefix(HEADER), "latin-1", "do not fit"),
        (SALES.replace("However", "Happily"), "latin-1", "should be 'however'"),
        (SALES + "Café", "utf-8", "encoding is UTF-8"),
        (SALES.replace(".START", "Title.") + "Café", "latin-1", "encoding is not utf-8"),
    ],
)
def test_a_changed_raw_file_is_an_error(article, text, encoding, cause):
    with pytest.raises(DiscorpusError, match=f"Article story, line 2 .*{cause}"):
        article(text, "", HOWEVER, encoding=encoding)


def test_the_remedies_for_a_changed_raw_file(tmp_path):
    write_article(tmp_path, "a", SALES + "Café", [HOWEVER], "utf-8")
    write_article(tmp_path, "b", SALES.replace("\n", "\r\n"), [HOWEVER])
    good, shifted = read(tmp_path, encoding="utf-8", skip_misaligned=True)
    assert (good.arg2, shifted) == ("profit rose", Dropped("b:1:1", "misaligned"))
    (tmp_path / "raw/00/a").unlink()
    with pytest.raises(DiscorpusError, match=r"Article a, line 1 .* missing"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Explicit" + "|" * 47, "is PDTB-2"),
        ("Explicit|3", "line 1 .* has 2"),
        (HOWEVER.replace("9..19", "19..9"), "holds nothing"),
    ],
)
def test_a_bad_line_is_named(article, line, cause):
    with pytest.raises(DiscorpusError, match=cause):
        article(SALES, line)


def test_links_back_to_a_folder_above_are_not_followed(tmp_path):
    write_article(tmp_path, "a", "It rained. We left.", [])
    for name in "latest", "current":
        (tmp_path / "gold" / name).symlink_to(tmp_path)
    assert [each.name for each in find_articles([tmp_path])] == ["a"]


def test_a_folder_above_the_corpus_may_be_called_ann(tmp_path):
    write_article(corpus := tmp_path / "ann" / "pdtb", "a", SALES, [HOWEVER])
    (corpus / "notes.txt").write_text("From the LDC.")
    for path in corpus, corpus / "gold", corpus / "gold" / "00":
        assert [each.name for each in find_articles([path])] == ["a"]


def test_utf8_is_not_read_as_latin1_on_request(tmp_path):
    write_article(tmp_path, "a", SALES.replace(".START", "Title.") + "Café", [HOWEVER], "utf-8")
    with pytest.raises(DiscorpusError, match="is UTF-8, not Latin-1"):
        read(tmp_path, encoding="latin-1")


def test_the_default_limit_needs_no_download(article, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    (example,) = article(SALES, HOWEVER)
    limit = LengthLimit(1024, "facebook/bart-base")
    assert [limit.admits(example._replace(target=" word" * n)) for n in (1022, 1023)] == [True, False]


def test_pdtb2_is_recognised_in_its_own_layout(tmp_path):
    (tmp_path / "pdtb2.csv").write_text("Relation,Section,FileNumber,Connective_SpanList\n")
    with pytest.raises(DiscorpusError, match="is PDTB-2"):
        find_articles([tmp_path])


def test_the_limit_counts_tokens_in_the_longest_variant(article, tmp_path):
    from tokenizers import Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(file := str(tmp_path / "tokenizer.json"))
    (example,) = article(SALES, HOWEVER)
    assert [LengthLimit(tokens, file).admits(example) for tokens in (18, 19)] == [False, True]


@pytest.mark.parametrize(
    ("articles", "sizes"), [(1, [1, 0, 0]), (2, [1, 0, 1]), (3, [1, 1, 1]), (20, [14, 3, 3])]
)
def test_articles_are_split_whole(article, articles, sizes):
    (example,) = article(SALES, HOWEVER)
    examples = [example._replace(article=f"{at:02}") for at in range(articles) for _ in range(4)]
    splits = split_by_hash(examples, (0.7, 0.15, 0.15), seed=0)
    assert (
        [len(split) / 4 for split in splits]
        == [len({each.article for each in split}) for split in splits]
        == sizes
    )


@pytest.mark.parametrize("seed", range(6))
def test_of_three_articles_the_largest_is_trained_on(article, seed):
    (example,) = article(SALES, HOWEVER)
    examples = [example._replace(article=name) for name in "abbcccccc"]
    assert len(split_by_hash(examples, (0.7, 0.15, 0.15), seed)[0]) == 6


def test_the_papers_cut_discards_the_rest_of_an_article(article):
    (example,) = article(SALES, HOWEVER)
    examples = [example._replace(article=name) for name in "aaaaaaaabbbbbbbbccdd"]
    splits = split_as_paper(examples, (0.7, 0.15, 0.15))
    assert ["".join(each.article for each in split) for split in splits] == ["aaaaaaaabbbbbb", "cc", "dd"]


@pytest.mark.parametrize(
    ("corpus", "kept", "dropped"),
    [("gum", 9272, {"masked": 130, "missing_span": 47}), ("ted-mdb", 196, {"rejected": 20})],
)
def test_real_corpora(real_data, corpus, kept, dropped):
    results = read(real_data / corpus)
    examples = [each for each in results if not isinstance(each, Dropped)]
    assert len(examples) == kept
    assert Counter(each.reason for each in results if isinstance(each, Dropped)) >= Counter(dropped)
    assert extraction_recovery(examples, Inventory(examples)) >= 99


TALK = "".join(f"Sales fell in year {n}. However, profit rose in year {n}.\n" for n in range(10, 30))
RELATIONS = [pipe(TALK, f"Sales fell in year {n}", f"profit rose in year {n}") for n in range(10, 30)]


def test_a_lone_slip_is_left_out_and_a_shift_stops_the_build(article):
    slip = pipe(TALK, "ales fell in year 15", "profit rose in year 15")
    results = article(TALK, *RELATIONS[:5], slip, *RELATIONS[6:])
    assert [each for each in results if isinstance(each, Dropped)] == [Dropped("story:6:1", "bad_offsets")]
    assert len(results) == 20
    for year in (10, 28):
        with pytest.raises(DiscorpusError, match="offsets do not fit"):
            article(TALK.replace(f"Sales fell in year {year}", f"So sales fell in year {year}"), *RELATIONS)


def test_a_corpus_as_ted_mdb_is_published(tmp_path):
    texts = {"talk_1_inter": TALK, "talk_1_intra": TALK + "Thank you.\n"}
    texts |= {f"talk_{n}": TALK.replace("year", f"ye{n}r") for n in range(2, 6)}
    for name, text in texts.items():
        write_article(tmp_path, f"{name}.txt", text, RELATIONS, folder="ann")
    for stray in ("talks.xml", "00/talk_2.xml", "00/notes.txt", "old/talk_2.txt", "02/talk_9.txt"):
        (tmp_path / "ann" / stray).parent.mkdir(exist_ok=True)
        (tmp_path / "ann" / stray).write_text("<relations/>" if "00" in stray else RELATIONS[0])
    articles = find_articles([tmp_path])
    assert [each.name for each in articles] == list(texts)
    examples, groups = read(tmp_path), same_text(articles)
    assert len(set(groups.values())) == 5
    for seed in range(20):
        for split in split_by_hash(examples, (0.4, 0.3, 0.3), seed, groups):
            assert len({each.article for each in split} & {"talk_1_inter", "talk_1_intra"}) != 1


def test_named_articles_fix_a_split_and_the_others_share_the_rest():
    blank = Example(*[""] * len(Example._fields))
    examples = [blank._replace(id=str(at), article=f"wsj_{at:02}") for at in range(30)]
    texts = {each.article: each.article for each in examples} | {"wsj_00": "wsj_20"}
    train, validation, test = split_by_name(examples, {2: ["wsj_2*"]}, (0.6, 0.2, 0.2), 0, texts)
    assert [each.id for each in test] == ["0", *map(str, range(20, 30))]
    assert (len(train), len(validation)) == (14, 5)
    with pytest.raises(DiscorpusError, match="No article's name matches 'wsj_9"):
        split_by_name(examples, {2: ["wsj_9*"]}, (0.6, 0.2, 0.2), 0, texts)
    with pytest.raises(DiscorpusError, match="into the test split too"):
        split_by_name(examples, {1: ["wsj_00"], 2: ["wsj_2*"]}, (0.6, 0.2, 0.2), 0, texts)
