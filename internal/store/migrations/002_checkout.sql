-- The ledger. A row is written before its card is made. Amounts are in the
-- currency's minor unit, and times in nanoseconds since 1970.
CREATE TABLE purchases (
    id       TEXT PRIMARY KEY,           -- the action's
    merchant TEXT NOT NULL,
    items    TEXT NOT NULL,              -- a JSON list
    total    BIGINT NOT NULL,
    currency TEXT NOT NULL,
    started  BIGINT NOT NULL,
    card     TEXT NOT NULL DEFAULT '',   -- the issuer's id for it, never its number
    ended    BIGINT,                     -- NULL until the card is known to be cancelled
    charged  BIGINT NOT NULL DEFAULT 0,
    declined TEXT NOT NULL DEFAULT ''
);

CREATE INDEX purchases_unended ON purchases (id) WHERE ended IS NULL;
CREATE INDEX purchases_by_card ON purchases (card);
