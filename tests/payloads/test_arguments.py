"""Refs and data among a call's arguments."""


def test_a_bare_ref_is_not_sent_as_its_name(up):
    ref = up.ref([{"n": 1}])
    assert '"as": "text"' in up.fail("crm.get_data", content=ref)["message"]


def test_an_inline_page_of_several_is_partial(up):
    assert up.call("data.count", payload={"items": [{"n": 1}], "has_more": True})["partial"]
