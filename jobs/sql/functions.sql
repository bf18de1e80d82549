-- The writes of jobs/runs/commit.py, each as one round trip. They store what Python has decided.
-- `migrate` installs this file. A change to it needs a migration too, even an empty one, so that people run that.
-- Each statement takes a snapshot of its own, so all that follows the lock sees what its last holder wrote.
-- Plans are kept, and may date from when a table was empty, so sequential scans are turned off.

-- Takes the guard, and says whether the run is still the claim's.
CREATE OR REPLACE FUNCTION jobs_check(claim jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    run record;
    counted int := claim->'writes';
BEGIN
    IF NOT pg_try_advisory_xact_lock((claim->'lock')::bigint) THEN
        RETURN '{"outcome": "busy"}';
    END IF;
    SELECT status, fence, writes, stop, hold IS NOT NULL AS is_held INTO run
    FROM jobs_run WHERE id = (claim->>'run')::uuid;
    IF run.fence = (claim->>'fence')::uuid AND (run.writes = counted + 1 OR run.writes = counted AND run.status = 'running') THEN
        RETURN jsonb_build_object(
            'outcome', CASE run.writes WHEN counted THEN 'ours' ELSE 'landed' END, 'stop', run.stop, 'is_held', run.is_held
        );
    END IF;
    RETURN '{"outcome": "fenced"}';
END $$;

-- Whether the changes are to be left out. `unless` is a query, which takes the run's id.
CREATE OR REPLACE FUNCTION jobs_is_barred(run uuid, changes jsonb) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    is_barred boolean := false;
BEGIN
    IF changes->>'unless' IS NOT NULL THEN
        EXECUTE 'SELECT EXISTS (' || (changes->>'unless') || ')' INTO is_barred USING run;
    END IF;
    RETURN is_barred;
END $$;

-- The range keeps PostgreSQL from going back through every run's events by their ids.
CREATE OR REPLACE FUNCTION jobs_last_event(run uuid, of_type text, with_key text) RETURNS bigint
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (
        SELECT id FROM jobs_event
        WHERE run_id BETWEEN run AND run AND of_type IN ('', type) AND (with_key = '' OR data->>'key' = with_key)
        ORDER BY run_id DESC, id DESC LIMIT 1
    );
END $$;

-- Its cause is the one that it names, or else the run's latest event, which the caller may know.
CREATE OR REPLACE FUNCTION jobs_insert_event(run uuid, event jsonb, moment timestamptz, latest bigint) RETURNS bigint
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO jobs_event (run_id, type, at, data, cause)
    VALUES (run, event->>'type', moment, event->'data', coalesce(
        CASE WHEN event->'cause' <> 'null' THEN
            jobs_last_event((event#>>'{cause,run_id}')::uuid, event#>>'{cause,type}', event#>>'{cause,key}')
        END,
        latest,
        jobs_last_event(run, '', '')
    ))
    RETURNING id INTO latest;
    RETURN latest;
END $$;

CREATE OR REPLACE FUNCTION jobs_add_event(event jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    RETURN to_jsonb(jobs_insert_event((event->>'run')::uuid, event, (event->>'at')::timestamptz, NULL));
END $$;

-- Bills the budgets and moves the hold. Returns the hold that the run now has.
CREATE OR REPLACE FUNCTION jobs_draw(run uuid, changes jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    ids uuid[];
    kept jsonb;
    wanted jsonb := nullif(changes->'hold', 'null');
    used_tokens bigint := (changes#>'{usage,input_tokens}')::bigint + (changes#>'{usage,output_tokens}')::bigint;
    used_cost numeric := coalesce((changes#>>'{usage,cost}')::numeric, 0);
    used_seconds float := changes->'seconds';
    freed jsonb;
    is_full boolean;
BEGIN
    SELECT ARRAY(SELECT jsonb_array_elements_text(budgets)::uuid), hold INTO ids, kept
    FROM jobs_run WHERE id = run;
    IF (changes->'ends_hold')::boolean THEN
        freed := kept;
        kept := NULL;
    END IF;
    IF kept IS NOT NULL THEN
        wanted := NULL;
    END IF;
    IF cardinality(ids) > 1 THEN  -- in one order, since runs under other guards may share these
        PERFORM FROM jobs_budget WHERE run_id = ANY (ids) ORDER BY run_id FOR NO KEY UPDATE;
    END IF;
    WITH billed AS (
        UPDATE jobs_budget SET
            tokens = tokens + used_tokens, cost = cost + used_cost, seconds = seconds + used_seconds,
            held_tokens = held_tokens - coalesce((freed->>'tokens')::bigint, 0) + coalesce((wanted->>'tokens')::bigint, 0),
            held_cost = held_cost - coalesce((freed->>'cost')::numeric, 0) + coalesce((wanted->>'cost')::numeric, 0),
            held_seconds = held_seconds - coalesce((freed->>'seconds')::bigint, 0) + coalesce((wanted->>'seconds')::bigint, 0)
        WHERE run_id = ANY (ids)
        RETURNING tokens + held_tokens - (wanted->>'tokens')::bigint >= max_tokens
            OR cost + held_cost - (wanted->>'cost')::numeric >= max_cost
            OR seconds + held_seconds - (wanted->>'seconds')::bigint >= max_seconds
            OR max_cost IS NOT NULL AND NOT (changes->'is_priced')::boolean AS was_full
    )
    SELECT bool_or(was_full) INTO is_full FROM billed;
    IF wanted IS NOT NULL AND is_full THEN  -- rare, so the hold is taken back rather than checked first
        UPDATE jobs_budget SET
            held_tokens = held_tokens - (wanted->>'tokens')::bigint,
            held_cost = held_cost - (wanted->>'cost')::numeric,
            held_seconds = held_seconds - (wanted->>'seconds')::bigint
        WHERE run_id = ANY (ids);
        wanted := NULL;
    END IF;
    RETURN coalesce(kept, wanted);
END $$;

-- Writes the changes of a run that jobs_check has found ours.
CREATE OR REPLACE FUNCTION jobs_apply(run uuid, changes jsonb, checked jsonb) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    draws boolean := changes->'hold' <> 'null' OR (changes->'ends_hold')::boolean OR changes->'seconds' <> '0'
        OR changes#>'{usage,input_tokens}' <> '0' OR changes#>'{usage,output_tokens}' <> '0' OR changes#>'{usage,cost}' <> 'null';
    held jsonb;
    latest bigint;
    command jobs_command;
    spread jsonb := nullif(changes->'spread', 'null');
BEGIN
    FOR place IN 0 .. jsonb_array_length(changes->'rows') - 1 LOOP  -- see jobs/db/rows.py
        EXECUTE changes->'rows'->place->>'sql' USING changes->'rows'->place->'rows';
    END LOOP;
    IF changes->'command' <> 'null' THEN
        command := jsonb_populate_record(NULL::jobs_command, changes->'command');
        IF command.finished_at IS NULL THEN
            INSERT INTO jobs_command (run_id, argv, cwd, host, output_bytes, started_at)
            VALUES (run, command.argv, command.cwd, command.host, 0, command.started_at);
        ELSE
            UPDATE jobs_command
            SET (exit_code, output_bytes, finished_at) = (command.exit_code, command.output_bytes, command.finished_at)
            WHERE run_id = run AND started_at = command.started_at;
        END IF;
    END IF;
    IF spread IS NOT NULL THEN
        INSERT INTO jobs_exposure (id, mark, in_input)
        SELECT target::uuid, earliest, false
        FROM jsonb_array_elements_text(spread->'targets') target, coalesce((
            SELECT mark FROM jobs_exposure WHERE id = ANY (ARRAY(SELECT jsonb_array_elements_text(spread->'sources')::uuid))
            ORDER BY mark->>'at' LIMIT 1
        ), spread->'default') earliest
        WHERE target IS NOT NULL AND earliest <> 'null'
        ON CONFLICT DO NOTHING;
    END IF;
    IF draws THEN
        held := jobs_draw(run, changes);
        checked := checked || jsonb_build_object('is_held', held IS NOT NULL);
    END IF;
    UPDATE jobs_run SET
        writes = writes + 1,
        activity = coalesce(changes->>'activity', activity),
        stalls = coalesce((changes->'stalls')::int, stalls),
        woken = coalesce((changes->'woken')::boolean, woken),
        hold = CASE WHEN draws THEN held ELSE hold END,
        input_tokens = input_tokens + (changes#>'{usage,input_tokens}')::bigint,
        output_tokens = output_tokens + (changes#>'{usage,output_tokens}')::bigint,
        cached_tokens = cached_tokens + (changes#>'{usage,cached_tokens}')::bigint,
        cost = coalesce(coalesce(cost, 0) + (changes#>>'{usage,cost}')::numeric, cost)
    WHERE id = run;
    FOR place IN 0 .. jsonb_array_length(changes->'events') - 1 LOOP
        latest := jobs_insert_event(run, changes->'events'->place, (changes->>'at')::timestamptz, latest);
    END LOOP;
    RETURN checked || '{"outcome": "stored"}';
END $$;

CREATE OR REPLACE FUNCTION jobs_commit(claim jsonb, changes jsonb) RETURNS jsonb LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    answer jsonb := jobs_check(claim);
BEGIN
    PERFORM set_config('idle_in_transaction_session_timeout', claim->>'idle_limit', true);
    IF answer->>'outcome' = 'ours' AND NOT jobs_is_barred((claim->>'run')::uuid, changes) THEN
        RETURN jobs_apply((claim->>'run')::uuid, changes, answer);
    END IF;
    RETURN answer;
END $$;

-- A change of status. IS TRUE keeps the plan on the primary key, whatever the statistics say of the status.
CREATE OR REPLACE FUNCTION jobs_move(before jsonb, after jsonb, event jsonb) RETURNS jsonb LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    run uuid := before->>'run';
    s jobs_run := jsonb_populate_record(NULL::jobs_run, after);
    answer jsonb;
BEGIN
    IF NOT pg_try_advisory_xact_lock((before->'lock')::bigint) THEN
        RETURN '{"outcome": "busy"}';
    END IF;
    UPDATE jobs_run SET
        (status, result, error, activity, stop, woken, wake_at, wakeable, deadline)
            = (s.status, s.result, s.error, s.activity, s.stop, s.woken, s.wake_at, s.wakeable, s.deadline),
        (published_at, held_back_at, celery_id, worker_id, fence, writes)
            = (s.published_at, s.held_back_at, s.celery_id, s.worker_id, s.fence, s.writes),
        (attempts, retries, stalls, started_at, finished_at) = (s.attempts, s.retries, s.stalls, s.started_at, s.finished_at)
    WHERE id = run AND (status = before->>'status' AND fence IS NOT DISTINCT FROM (before->>'fence')::uuid) IS TRUE
        AND retries = (before->>'retries')::integer
    RETURNING guard, lane, parent_id INTO s.guard, s.lane, s.parent_id;
    IF NOT FOUND THEN
        RETURN '{"outcome": "stale"}';
    END IF;
    INSERT INTO jobs_event (run_id, type, at, data, cause)
    VALUES (run, 'status', (event->>'at')::timestamptz, event->'data', jobs_last_event(run, '', ''));
    answer := jsonb_build_object('outcome', 'stored', 'has_backlog', (
        SELECT true FROM jobs_run WHERE status = 'queued' AND NOT behind AND published_at IS NULL ORDER BY created_at LIMIT 1
    ) IS TRUE);
    IF s.finished_at IS NULL THEN
        RETURN answer;
    END IF;
    RETURN answer || jsonb_build_object(
        'has_children', EXISTS (SELECT FROM jobs_run WHERE parent_id = run),
        'has_followers', s.lane <> '' AND EXISTS (
            SELECT FROM jobs_run WHERE guard = s.guard AND status IN ('queued', 'running', 'waiting') AND behind
        ),
        'has_waiting_parent', (SELECT status = 'waiting' AND wake_at IS NULL FROM jobs_run WHERE id = s.parent_id) IS TRUE
    );
END $$;

-- By ranges, as in RunQuerySet.queued_for.
CREATE OR REPLACE FUNCTION jobs_has_runs(principal $user_id_type, is_attended boolean, of_status text) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (
        SELECT true FROM jobs_run
        WHERE status = of_status AND principal_id BETWEEN principal AND principal AND attended BETWEEN is_attended AND is_attended
        ORDER BY principal_id, attended, created_at LIMIT 1
    ) IS TRUE;
END $$;
