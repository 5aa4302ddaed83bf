"""The file format. A released migration is never edited: a new format appends one."""

_FORMAT_1 = """
CREATE SCHEMA store;
CREATE TABLE store.counters (name VARCHAR NOT NULL, value BIGINT NOT NULL);
CREATE TABLE store.deleted (name VARCHAR NOT NULL, created_at TIMESTAMP NOT NULL);

CREATE TABLE store.datasets (
    key INTEGER NOT NULL, name VARCHAR NOT NULL, description VARCHAR NOT NULL, created_at TIMESTAMP NOT NULL);
CREATE TABLE store.versions (
    dataset INTEGER NOT NULL, number INTEGER NOT NULL, created_at TIMESTAMP NOT NULL,
    example_count BIGINT NOT NULL, note VARCHAR NOT NULL, columns JSON NOT NULL);
CREATE TABLE store.tags (dataset INTEGER NOT NULL, tag VARCHAR NOT NULL, number INTEGER NOT NULL);
CREATE TABLE store.revisions (
    dataset INTEGER NOT NULL, added INTEGER NOT NULL, ended INTEGER, position BIGINT NOT NULL, id VARCHAR NOT NULL,
    inputs JSON NOT NULL, reference_outputs JSON, metadata JSON NOT NULL, split VARCHAR NOT NULL, match_key BLOB);

CREATE TABLE store.experiments (
    key INTEGER NOT NULL, id VARCHAR NOT NULL, name VARCHAR NOT NULL, dataset INTEGER NOT NULL,
    version INTEGER NOT NULL, created_at TIMESTAMP NOT NULL, example_count BIGINT NOT NULL,
    repetitions INTEGER NOT NULL, config JSON NOT NULL, status VARCHAR NOT NULL, stop_reason VARCHAR,
    archived BOOLEAN NOT NULL, summary JSON, folded_bytes BIGINT NOT NULL);
CREATE TABLE store.selections (experiment INTEGER NOT NULL, position BIGINT NOT NULL);
CREATE TABLE store.results (
    experiment INTEGER NOT NULL, position BIGINT NOT NULL, repetition INTEGER NOT NULL, example_id VARCHAR NOT NULL,
    output JSON, error VARCHAR, duration DOUBLE, input_tokens BIGINT, output_tokens BIGINT, cost DOUBLE,
    steps JSON, reused BOOLEAN NOT NULL);
CREATE TABLE store.scores (
    experiment INTEGER NOT NULL, position BIGINT NOT NULL, repetition INTEGER NOT NULL, evaluator VARCHAR NOT NULL,
    metric VARCHAR NOT NULL, value DOUBLE, comment VARCHAR, error VARCHAR,
    input_tokens BIGINT, output_tokens BIGINT, cost DOUBLE);

CREATE TABLE store.prompts (
    name VARCHAR NOT NULL, number INTEGER NOT NULL, created_at TIMESTAMP NOT NULL, note VARCHAR NOT NULL,
    spec JSON NOT NULL);
CREATE TABLE store.prompt_tags (name VARCHAR NOT NULL, tag VARCHAR NOT NULL, number INTEGER NOT NULL);
CREATE TABLE store.models (name VARCHAR NOT NULL, spec JSON NOT NULL);

CREATE TABLE store.traces (
    trace_id VARCHAR NOT NULL, source VARCHAR NOT NULL, name VARCHAR, time TIMESTAMP, input JSON, output JSON,
    error VARCHAR, input_tokens BIGINT, output_tokens BIGINT, cost DOUBLE, steps JSON, payload JSON NOT NULL,
    ingested_at TIMESTAMP NOT NULL, arrival BIGINT NOT NULL, changed BIGINT NOT NULL);
CREATE TABLE store.tasks (
    key INTEGER NOT NULL, name VARCHAR NOT NULL, created_at TIMESTAMP NOT NULL, schemas JSON NOT NULL,
    quota INTEGER NOT NULL, expire_after DOUBLE NOT NULL, paused BOOLEAN NOT NULL, followed BIGINT,
    sampled_from TIMESTAMP);
CREATE TABLE store.instances (
    task INTEGER NOT NULL, position BIGINT NOT NULL, id VARCHAR NOT NULL, inputs JSON NOT NULL,
    reference_outputs JSON, metadata JSON NOT NULL, split VARCHAR NOT NULL, match_key BLOB, ingested BOOLEAN NOT NULL);
CREATE TABLE store.assignments (
    task INTEGER NOT NULL, position BIGINT NOT NULL, annotator VARCHAR NOT NULL, expires_at TIMESTAMP NOT NULL,
    skipped BOOLEAN NOT NULL);
CREATE TABLE store.labels (
    task INTEGER NOT NULL, position BIGINT NOT NULL, annotator VARCHAR NOT NULL, schema VARCHAR NOT NULL,
    label JSON NOT NULL, created_at TIMESTAMP NOT NULL);

CREATE MACRO version_id(number) AS 'v' || printf('%04d', number);
CREATE VIEW datasets AS SELECT name, description, created_at FROM store.datasets;
CREATE VIEW versions AS
    SELECT d.name AS dataset, version_id(v.number) AS version_id, v.created_at, v.example_count,
        coalesce(t.tags, []) AS tags, v.note
    FROM store.versions v JOIN store.datasets d ON d.key = v.dataset
    LEFT JOIN (SELECT dataset, number, list_sort(list(tag)) AS tags FROM store.tags GROUP BY ALL) t
        ON t.dataset = v.dataset AND t.number = v.number;
CREATE VIEW examples AS
    SELECT d.name AS dataset, version_id(v.number) AS version_id, r.id, r.inputs, r.reference_outputs, r.metadata,
        r.split, r.position
    FROM store.versions v JOIN store.datasets d ON d.key = v.dataset
    JOIN store.revisions r
        ON r.dataset = v.dataset AND r.added <= v.number AND coalesce(r.ended, 2147483647) > v.number;
CREATE VIEW experiments AS
    SELECT e.id AS experiment_id, e.name, d.name AS dataset, version_id(e.version) AS version_id, e.created_at,
        e.status, e.stop_reason, e.archived, e.example_count, e.repetitions, e.config, e.summary
    FROM store.experiments e JOIN store.datasets d ON d.key = e.dataset;
CREATE VIEW results AS
    SELECT e.id AS experiment_id, r.example_id, r.repetition, r.output, r.error, r.duration, r.input_tokens,
        r.output_tokens, r.cost, r.steps, r.reused
    FROM store.results r JOIN store.experiments e ON e.key = r.experiment;
CREATE VIEW traces AS SELECT * EXCLUDE (arrival, changed) FROM store.traces;
CREATE VIEW labels AS
    SELECT t.name AS task, i.id AS instance_id, l.annotator, l.schema, l.label, l.created_at
    FROM store.labels l JOIN store.instances i USING (task, position) JOIN store.tasks t ON t.key = l.task;
CREATE VIEW scores AS
    SELECT e.id AS experiment_id, r.example_id, s.repetition, s.metric, s.value, s.comment, s.error,
        s.input_tokens, s.output_tokens, s.cost
    FROM store.scores s JOIN store.experiments e ON e.key = s.experiment
    JOIN store.results r ON r.experiment = s.experiment AND r.position = s.position AND r.repetition = s.repetition;
"""

# `config` stays as `Experiment.config` returns it. Where `spec` is NULL, it is all that format 1 knew of the run.
# DuckDB 1.5 cannot commit if a table is altered after its rows were changed, which adding a column with a default does.
# Nor can it read a view with `if()` that 2.0 stored.
_FORMAT_2 = """
ALTER TABLE store.datasets ADD COLUMN mapping JSON;
ALTER TABLE store.experiments ADD COLUMN uid VARCHAR;
ALTER TABLE store.experiments ADD COLUMN spec JSON;
ALTER TABLE store.experiments ADD COLUMN stop JSON;
ALTER TABLE store.experiments ADD COLUMN totals JSON;
ALTER TABLE store.tasks ADD COLUMN sampled_experiment VARCHAR;
ALTER TABLE store.scores ADD COLUMN label VARCHAR;
ALTER TABLE store.scores ADD COLUMN expected_label VARCHAR;
ALTER TABLE store.scores ADD COLUMN calls JSON;
ALTER TABLE store.results ADD COLUMN finish_reason VARCHAR;
ALTER TABLE store.results ADD COLUMN calls JSON;
CREATE OR REPLACE VIEW results AS
    SELECT e.id AS experiment_id, r.example_id, r.repetition, r.output, r.error, r.duration, r.input_tokens,
        r.output_tokens, r.cost, r.steps, r.reused, r.finish_reason, coalesce((r.calls->>'cached')::INT, 0) AS cached
    FROM store.results r JOIN store.experiments e ON e.key = r.experiment;
CREATE OR REPLACE VIEW scores AS
    SELECT e.id AS experiment_id, r.example_id, s.repetition, s.metric, s.value, s.comment, s.error,
        s.input_tokens, s.output_tokens, s.cost, s.label, s.expected_label,
        coalesce((s.calls->>'cached')::INT, 0) AS cached
    FROM store.scores s JOIN store.experiments e ON e.key = s.experiment
    JOIN store.results r ON r.experiment = s.experiment AND r.position = s.position AND r.repetition = s.repetition;
ALTER TABLE store.tasks ADD COLUMN shows_reference BOOLEAN;
ALTER TABLE store.tasks ADD COLUMN from_format_1 BOOLEAN;
ALTER TABLE store.tasks ADD COLUMN is_vote BOOLEAN;
ALTER TABLE store.tasks ALTER COLUMN shows_reference SET DEFAULT false;
ALTER TABLE store.tasks ALTER COLUMN from_format_1 SET DEFAULT true;
ALTER TABLE store.tasks ALTER COLUMN is_vote SET DEFAULT false;
CREATE TABLE store.settlements (
    task INTEGER NOT NULL, position BIGINT NOT NULL, annotator VARCHAR NOT NULL, schema VARCHAR NOT NULL,
    label JSON NOT NULL, created_at TIMESTAMP NOT NULL);
CREATE TABLE store.annotators (login VARCHAR NOT NULL, name VARCHAR NOT NULL);
CREATE TABLE store.imported (dataset INTEGER NOT NULL, id VARCHAR NOT NULL, written JSON NOT NULL);
CREATE TABLE store.judgings (
    key INTEGER NOT NULL, judge JSON NOT NULL, running BOOLEAN NOT NULL, folded_bytes BIGINT NOT NULL);
CREATE TABLE store.preferences (
    name VARCHAR NOT NULL, example_id VARCHAR NOT NULL, repetition INTEGER NOT NULL,
    first_run INTEGER NOT NULL, second_run INTEGER NOT NULL, first_digest VARCHAR, second_digest VARCHAR,
    rater VARCHAR, winner VARCHAR, reason VARCHAR, error VARCHAR, created_at TIMESTAMP NOT NULL,
    judging INTEGER, slot BIGINT, input_tokens BIGINT, output_tokens BIGINT, cost DOUBLE, cached INTEGER);
CREATE TABLE store.ballots (
    task INTEGER NOT NULL, position BIGINT NOT NULL, example_id VARCHAR NOT NULL, repetition INTEGER NOT NULL,
    first_run INTEGER NOT NULL, second_run INTEGER NOT NULL, first_digest VARCHAR, second_digest VARCHAR);
CREATE VIEW store.shown AS
    SELECT experiment, example_id, repetition, left(sha256(output::VARCHAR), 16) AS digest
    FROM store.results WHERE error IS NULL AND output IS NOT NULL;
CREATE VIEW store.verdicts AS
    FROM store.preferences UNION ALL BY NAME
    SELECT t.name, b.* EXCLUDE (task, position), l.annotator AS rater, (l.label->>'$') AS winner, l.created_at
    FROM store.labels l JOIN store.ballots b USING (task, position) JOIN store.tasks t ON t.key = l.task;
CREATE VIEW preferences AS
    SELECT * EXCLUDE (is_current, judged), is_current AND rank() OVER (
            PARTITION BY name, example_id, repetition, "first", "second", judged,
                CASE WHEN NOT judged THEN rater END, is_current
            ORDER BY judged AND winner IS NOT NULL DESC, created_at DESC) = 1 AS counts
    FROM (
        SELECT v.name, d.name AS dataset, v.example_id, v.repetition, a.id AS "first", b.id AS "second", v.rater,
            v.winner, v.reason, v.error, v.input_tokens, v.output_tokens, v.cost, coalesce(v.cached, 0) AS cached,
            v.created_at, v.judging IS NOT NULL AS judged,
            v.first_digest IS NOT DISTINCT FROM x.digest AND v.second_digest IS NOT DISTINCT FROM y.digest AS is_current
        FROM store.verdicts v
        JOIN store.experiments a ON a.key = v.first_run JOIN store.experiments b ON b.key = v.second_run
        JOIN store.datasets d ON d.key = a.dataset
        LEFT JOIN store.shown x ON x.experiment = a.key AND x.example_id = v.example_id AND x.repetition = v.repetition
        LEFT JOIN store.shown y ON y.experiment = b.key AND y.example_id = v.example_id AND y.repetition = v.repetition
        WHERE v.winner IS NOT NULL OR v.error IS NOT NULL);
UPDATE store.experiments SET uid = epoch_us(created_at)::VARCHAR;
UPDATE store.tasks SET sampled_experiment = epoch_us(sampled_from)::VARCHAR,
    shows_reference = false, from_format_1 = true, is_vote = false;
"""

# MIGRATIONS[n] takes a file from format n to format n + 1.
MIGRATIONS: list[str] = [_FORMAT_1, _FORMAT_2]
