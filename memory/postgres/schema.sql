-- Keys and records are bytea, which holds any text and sorts bytewise. Records are JSON.

CREATE TABLE threads (
    key        bytea PRIMARY KEY,
    thread     bytea NOT NULL,       -- chat.Thread
    intake     bytea NOT NULL,       -- memory.Intake, whose Waiting is counted from inputs
    state      bytea,                -- memory.State
    active     timestamptz NOT NULL, -- its last input
    last_input bigint NOT NULL,
    -- When it enters Arrivals. While it is held that is when the lease runs out, so a dead node needs no undertaker.
    due        timestamptz,
    epoch      bigint NOT NULL DEFAULT 0,     -- of its lease, or 0
    commits    bigint NOT NULL DEFAULT 0,     -- under that lease
    dirty      boolean NOT NULL DEFAULT false -- claimed, and not released since
);
CREATE INDEX ON threads (due) WHERE due IS NOT NULL;
CREATE INDEX ON threads (active);
CREATE SEQUENCE epochs;

CREATE TABLE entries (
    thread bytea REFERENCES threads ON DELETE CASCADE,
    seq    bigint,
    data   bytea NOT NULL,
    PRIMARY KEY (thread, seq)
);

CREATE TABLE inputs (
    thread bytea REFERENCES threads ON DELETE CASCADE,
    seq    bigint,
    queue  bytea NOT NULL,
    data   bytea NOT NULL,
    PRIMARY KEY (thread, seq)
);

CREATE TABLE files (
    thread  bytea REFERENCES threads ON DELETE CASCADE,
    message bytea,
    id      bytea,
    data    bytea NOT NULL,
    PRIMARY KEY (thread, message, id)
);

CREATE TABLE names (name bytea PRIMARY KEY, stored timestamptz NOT NULL);
CREATE TABLE vals (key bytea PRIMARY KEY, value bytea NOT NULL);
CREATE TABLE meters (name bytea PRIMARY KEY, used bigint NOT NULL, until timestamptz NOT NULL);

-- A hold counts while its epoch is its thread's.
CREATE TABLE holds (thread bytea, meter bytea, epoch bigint NOT NULL, amount bigint NOT NULL, PRIMARY KEY (thread, meter));
CREATE INDEX ON holds (meter);

-- Leases from before an erasure may have read what it removed.
CREATE TABLE erasures (who bytea PRIMARY KEY, epoch bigint NOT NULL);

-- The Line is served in rounds, with one of each person's threads in a round.
CREATE TABLE tickets (
    thread  bytea PRIMARY KEY,
    person  bytea NOT NULL,
    round   bigint NOT NULL,
    several boolean NOT NULL, -- its person has had others out, and so goes behind newcomers
    serial  bigint GENERATED ALWAYS AS IDENTITY
);
CREATE INDEX ON tickets (round, several, serial);
CREATE INDEX ON tickets (person, round);
CREATE SEQUENCE serving; -- the round; a sequence, since setting one takes no lock

-- fence begins a commit. It locks the thread, or fails the transaction.
CREATE FUNCTION fence(the_thread bytea, the_epoch bigint, known_commits bigint, quoted bytea[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    made bigint;
BEGIN
    SELECT commits INTO made FROM threads WHERE key = the_thread AND epoch = the_epoch FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE 'the lease was lost' USING ERRCODE = 'BB001';
    ELSIF made <> known_commits THEN
        RAISE 'the change was committed before' USING ERRCODE = 'BB002';
    ELSIF cardinality(quoted) > 0 THEN
        LOCK erasures IN ROW SHARE MODE;
        IF EXISTS (SELECT FROM erasures WHERE who = ANY (quoted) AND epoch > the_epoch) THEN
            RAISE 'the change would undo an erasure' USING ERRCODE = 'BB001';
        END IF;
    END IF;
END $$;

-- let_go ends the lease on a locked thread, unless it has inputs past seen. wait and the_person may be null.
CREATE FUNCTION let_go(the_thread bytea, seen bigint, wait interval, the_person bytea) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM inputs WHERE thread = the_thread AND seq > seen) THEN
        RETURN;
    END IF;
    UPDATE threads SET epoch = 0, dirty = false, due = clock_timestamp() + wait WHERE key = the_thread;
    DELETE FROM holds WHERE thread = the_thread;
    DELETE FROM tickets WHERE thread = the_thread AND person IS DISTINCT FROM the_person;
    IF wait < '2 seconds' THEN -- polling finds the later ones in time
        PERFORM pg_notify('bobbin_arrivals', '');
    END IF;
    IF the_person IS NULL THEN
        RETURN;
    END IF;
    PERFORM pg_notify('bobbin_line', '');
    PERFORM pg_advisory_xact_lock(hashtextextended('line/' || encode(the_person, 'hex'), 0));
    INSERT INTO tickets (thread, person, round, several)
        SELECT the_thread, the_person, greatest(max(round), (SELECT last_value FROM serving)) + 1, count(*) > 0
        FROM tickets WHERE person = the_person
        ON CONFLICT DO NOTHING;
    IF FOUND THEN
        UPDATE tickets SET several = true WHERE thread IN (
            SELECT thread FROM tickets WHERE person = the_person AND thread <> the_thread AND NOT several FOR UPDATE SKIP LOCKED);
    END IF;
END $$;
