"""`inkgate run`: small parts, each on a thread, under `desk.Desk`. Only the examiner's process loads the models."""
