from edge.runtime import memory


def test_memory_is_handed_back_only_after_a_job_that_took_much(monkeypatch):
    in_use = [100 << 20]
    trims = []

    def trim():
        trims.append(in_use[0] >> 20)
        in_use[0] = 90 << 20

    monkeypatch.setattr(memory, "bytes_in_use", lambda _: in_use[0])
    monkeypatch.setattr(memory, "hand_back_memory", trim)
    trimmer = memory.MemoryTrimmer()
    for mebibytes in (100, 98, 104, 140, 95):
        in_use[0] = mebibytes << 20
        trimmer.after_job()
    assert trims == [100, 140]
