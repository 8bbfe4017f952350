-- Paths that a tainted task could write. A row with a pledge was written when
-- that task started, and stands only if the broker died before the task ended.
CREATE TABLE marks (
    path   TEXT NOT NULL,
    pledge TEXT NOT NULL,
    body   TEXT NOT NULL,
    PRIMARY KEY (path, pledge)
);
