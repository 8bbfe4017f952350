-- hash is an HMAC-SHA256 of the previous row's hash followed by record.
CREATE TABLE audit (
    seq    INTEGER PRIMARY KEY,
    record TEXT NOT NULL,
    hash   BLOB NOT NULL
);

-- Only grants that outlive a session are stored.
CREATE TABLE grants (
    id   TEXT PRIMARY KEY,
    body TEXT NOT NULL
);
