"""The docs list exactly the calls that the headers declare."""

import support_table


def test_the_page_is_up_to_date():
    advice = "run: python tests/ascend/compute/support_table.py"
    assert support_table.PAGE.read_text() == support_table.updated_page(), advice


def test_every_kind_of_declaration_is_found():
    declared = set().union(*support_table.declared_calls().values())
    kinds = {"DataCopy", "Reg::Add", "TPipe::InitBuffer", "asc_sync", "GET_TILING_DATA"}
    assert kinds | support_table.INFERRED <= declared
    assert not {name for name in declared if "kfsim" in name.lower()}
