from discorpus.schemas.json_lines import decode, stream_values

__all__ = ["decode", "stream_values"]
