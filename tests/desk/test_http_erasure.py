"""Removing a person leaves no image of theirs that came over HTTP."""

from edge.daemon import upkeep
from edge.store.people import People
from tests.support.http import refusal, serving
from tests.support.mosquitto import wait_until
from tests.support.signers import genuine
from tests.support.traces import files_with_traces, images_in


def test_no_image_is_left_of_what_came_over_http(data, monkeypatch):
    monkeypatch.setattr(upkeep, "TIDY_EVERY_S", 0.05)
    monkeypatch.setattr(upkeep, "EXPIRE_EVERY_S", 0.05)
    with serving(data) as (desk, caller):

        def pictures(verdict):
            return caller.get(f"/v1/verdicts/{verdict['id']}/evidence").json()["pictures"]

        def wait_for_empty_spool():
            wait_until(lambda: not any((data / "spool").iterdir()), "the spool to empty")

        people = People(desk.database)
        people.set_account("a-1", ["c-1", "c-2"])
        before = images_in(data)
        bystander = caller.submit("own", genuine(2, 10), claim="c-2").json()
        assert pictures(bystander)  # which waits until all are drawn
        innocent = images_in(data) - before | {reference.image for reference in people.references("c-2")}

        sent = [genuine(1, attempt) for attempt in range(10, 18)]
        verdicts = [
            caller.submit("claimed", sent[0], claim="c-1").json(),
            caller.submit("searched", sent[1]).json(),
            caller.submit("account", sent[2], claim="a-1").json(),
        ]
        assert caller.submit("broken", sent[3][:-2000], claim="c-1").json()["verdict"] == "unreadable"
        assert refusal(caller.submit("claimed", sent[4], claim="c-1")) == (409, "key_reused")
        assert caller.enrol("c-1", sent[5]).status_code == 201
        assert refusal(caller.enrol("c-1", sent[6][:-2000])) == (422, "refused")
        links = [link for verdict in verdicts for link in pictures(verdict)]
        wait_for_empty_spool()
        theirs = images_in(data) - innocent
        assert {sent[0], caller.get(links[0]["path"]).content} <= theirs
        assert files_with_traces(theirs, data, innocent)

        people.remove("c-1")
        late = caller.submit("late", sent[7], claim="c-1").json()
        assert late["verdict"] == "unknown"
        assert caller.submit("claimed", sent[0], claim="c-1").json() == verdicts[0]
        wait_for_empty_spool()

        assert images_in(data) == innocent
        assert files_with_traces([*theirs, *sent], data, innocent) == []
        assert [pictures(verdict) for verdict in (*verdicts, late)] == [[]] * 4
        assert {caller.get(link["path"]).status_code for link in links} == {404}

        assert pictures(bystander)
        monkeypatch.setattr(upkeep, "PICTURE_BYTES_WITHOUT_BROKER", 0)
        wait_until(lambda: not pictures(bystander), "a desk without a broker to drop old pictures")
