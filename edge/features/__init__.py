"""Pure functions of ink. Nothing here knows about files, people or verdicts."""
