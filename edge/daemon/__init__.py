"""`inkgate run`: small parts, each on a thread, under `desk.Desk`. Only the examiners' processes load the models.

The way of one document:

    desk        takes a scan from a source, and keeps the lamp
    judging     queues it, and takes it to its verdict
    client      gives an examiner the job, and tells a bad file from a damaged desk
    pool        chooses the examiner, and has the next documents examined meanwhile
    examiner    does the job, in its own process
    recording   commits the verdict, and later its pictures
"""
