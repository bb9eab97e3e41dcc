"""Cases: verdicts at the console. Each is stored once, checked across desks, queued for people, and decided."""
