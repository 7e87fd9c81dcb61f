"""Refs and data among a call's arguments."""


def test_a_bare_ref_is_not_sent_as_its_name(up):
    ref = up.ref([{"n": 1}])
    assert '"as": "text"' in up.fail("crm.get_data", content=ref)["message"]


def test_a_binary_file_is_sent_only_as_base64(up):
    ref = up.ref({"type": "image", "mimeType": "image/png", "data": "iVBORw=="})
    assert '"as": "base64"' in up.fail("crm.get_data", content={"cache_ref": ref})["message"]
    text = up.ref("é")
    up.call("crm.get_data", files=[{"cache_ref": each, "as": "base64"} for each in (ref, text)])
    assert up.sent == {"files": ["iVBORw==", "w6k="]}


def test_base64_does_not_hide_a_placeholder_from_the_hold_on_writes(up):
    clean, masked = up.ref([{"n": 1}]), up.ref([{"card": "4111111111111111"}])
    up.call("crm.save", content={"cache_ref": clean, "as": "base64"})
    assert up.fail("crm.save", content={"cache_ref": masked, "as": "base64"})["code"] == "approval_required"


def test_an_inline_page_of_several_is_partial(up):
    assert up.call("data.count", payload={"items": [{"n": 1}], "has_more": True})["partial"]
