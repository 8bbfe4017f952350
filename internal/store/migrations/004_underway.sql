-- Calls that were allowed to have an effect, until their outcome is in the log.
CREATE TABLE underway (
    id      TEXT PRIMARY KEY,
    task    TEXT NOT NULL,
    summary TEXT NOT NULL
);
