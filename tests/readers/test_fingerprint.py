"""What an index's ledger saves about each reader."""

from trigram_index.readers.kinds import fingerprint


def test_a_kind_keeps_its_name_whichever_module_holds_it():
    assert "('json_lines', ['jsonl', 'ndjson'], " in fingerprint("jsonl")
    assert "json_file" not in fingerprint("jsonl")
    names = "text markdown html xml feed pdf picture docx office zip tar outlook mbox mail emlx"
    for name in *names.split(), "json_lines", "json_file", "table":
        assert f"({name!r}, [" in fingerprint("")
