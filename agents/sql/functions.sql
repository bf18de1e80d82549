-- The commit of agents/runtime/store.py, as one round trip. It builds on jobs/sql/functions.sql, and is installed as that is.

CREATE OR REPLACE FUNCTION agents_standing(place jsonb) RETURNS jsonb LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'todos', c.todos, 'notes', c.notes, 'loaded', c.loaded, 'summarized_to', c.summarized_to, 'goal', a.goal,
            'inbox', (
                SELECT CASE bool_or(NOT quiet) FILTER (WHERE run_id = a.run_id) WHEN true THEN 'wakes' WHEN false THEN 'quiet' ELSE 'empty' END
                FROM agents_message WHERE conversation_id = c.id AND position IS NULL
            ),
            'mark', (SELECT mark FROM jobs_exposure WHERE id = c.id),
            'files_mark', coalesce(
                (SELECT mark FROM jobs_exposure WHERE id = c.workspace),
                (SELECT mark FROM jobs_exposure WHERE id = (place->>'uploads')::uuid)
            ),
            'is_active', (SELECT is_active FROM $user_table WHERE $user_id = (place->>'principal')::$user_id_type),
            'runs_as', EXISTS (SELECT FROM jobs_task WHERE id = (place->>'task')::uuid AND run_as_id + 0 IS NOT NULL),
            'has_ceiling', EXISTS (
                SELECT FROM jobs_task WHERE id = (place->>'task')::uuid AND coalesce(daily_cost_limit, monthly_cost_limit) IS NOT NULL
            ),
            'rights', (
                SELECT coalesce(jsonb_object_agg(id, jsonb_build_object(
                    'tools', tools, 'auto_approve', auto_approve, 'grants', grants,
                    'hosts', hosts, 'sandbox_network', sandbox_network
                )), '{}')
                FROM agents_agent WHERE id = ANY (translate(place->>'agents', '[]', '{}')::bigint[])
            )
        )
        FROM agents_assignment a JOIN agents_conversation c ON c.id = a.speaks_in_id
        WHERE a.run_id = (place->>'run')::uuid
    );
END $$;

-- A turn's first commit assumes no standing.
CREATE OR REPLACE FUNCTION agents_commit_step(claim jsonb, place jsonb, assumed jsonb, writes jsonb)
RETURNS jsonb LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    run uuid := claim->>'run';
    answer jsonb := jobs_check(claim);
    changes jsonb := writes->'changes';
    message agents_message;
    ids jsonb := '{}';
BEGIN
    IF answer->>'outcome' IN ('busy', 'fenced') THEN
        RETURN answer;
    END IF;
    IF answer->>'outcome' = 'landed' OR assumed <> 'null' AND agents_standing(place) <> assumed
        OR (writes->'starts')::boolean AND answer->'stop' <> 'null' OR jobs_is_barred(run, changes)
    THEN
        RETURN answer || jsonb_build_object('standing', agents_standing(place));
    END IF;

    FOR n IN 0 .. jsonb_array_length(writes->'messages') - 1 LOOP
        message := jsonb_populate_record(NULL::agents_message, writes->'messages'->n);
        message.id := nextval('agents_message_id_seq');
        INSERT INTO agents_message VALUES (message.*);
        ids := ids || jsonb_build_object(message.position, message.id);
    END LOOP;
    FOR n IN 0 .. jsonb_array_length(changes->'events') - 1 LOOP
        IF changes->'events'->n->'data' ? 'message' THEN
            changes := jsonb_set(changes, ARRAY['events', n::text, 'data', 'message'], ids->(changes->'events'->n->'data'->>'message'));
        END IF;
    END LOOP;
    answer := jobs_apply(run, changes, answer);

    IF assumed <> 'null' AND writes->'mark' = 'null' AND writes->'files_mark' = 'null' THEN
        RETURN answer;
    END IF;
    INSERT INTO jobs_exposure (id, mark, in_input)
    SELECT marked.id, marked.mark, false
    FROM agents_assignment a JOIN agents_conversation c ON c.id = a.speaks_in_id,
        LATERAL (VALUES (c.id, writes->'mark'), (run, writes->'mark'), (c.workspace, writes->'files_mark')) marked (id, mark)
    WHERE a.run_id = run AND marked.mark <> 'null'
    ON CONFLICT DO NOTHING;
    RETURN answer || jsonb_build_object('standing', agents_standing(place));
END $$;

-- agents.conversations.inbox.start_if_idle: a new turn and its message, or null if anything needs more care.
CREATE OR REPLACE FUNCTION agents_start_turn(given jsonb, new_run jsonb, new_message jsonb)
RETURNS jsonb LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    run jobs_run := jsonb_populate_record(NULL::jobs_run, new_run);
    message agents_message := jsonb_populate_record(NULL::agents_message, new_message);
    chat record;
    wakes_now int;
    queued bigint;
BEGIN
    IF NOT pg_try_advisory_xact_lock((given->'lock')::bigint) THEN
        RETURN 'null';
    END IF;
    PERFORM set_config('idle_in_transaction_session_timeout', given->>'idle_limit', true);
    SELECT c.overrides, c.wakes, a.name INTO chat
    FROM agents_conversation c JOIN agents_agent a ON a.id = c.agent_id WHERE c.id = message.conversation_id AND c.is_chat;
    wakes_now := CASE WHEN run.cause_id IS NULL THEN 0 ELSE chat.wakes + 1 END;
    IF NOT FOUND OR wakes_now > (given->'max_wakes')::int
        OR EXISTS (
            SELECT FROM jobs_run WHERE guard = run.guard AND status IN ('queued', 'running', 'waiting') AND (
                lane = run.lane OR message.conversation_id = (SELECT speaks_in_id FROM agents_assignment WHERE run_id = id)
            )
        )
        OR (
            SELECT calls <> '[]' FROM agents_message
            WHERE conversation_id = message.conversation_id AND position IS NOT NULL AND role NOT IN ('tool', 'script')
            ORDER BY position DESC LIMIT 1
        )
        OR jobs_has_runs(run.principal_id, true, 'queued')
    THEN
        RETURN 'null';
    END IF;

    IF jobs_has_runs(run.principal_id, true, 'running') THEN  -- then jobs.broker.dispatch sees to its share
        run.published_at := NULL;
        run.celery_id := NULL;
    END IF;
    run.input := chat.overrides || run.input || jsonb_build_object('agent', chat.name);
    INSERT INTO jobs_run VALUES (run.*);
    INSERT INTO agents_assignment (run_id, speaks_in_id, awaited, follow_ups) VALUES (run.id, message.conversation_id, false, '[]');
    UPDATE agents_conversation SET wakes = wakes_now WHERE id = message.conversation_id AND wakes <> wakes_now;
    message.id := nextval('agents_message_id_seq');
    message.position := 1 + coalesce((SELECT max(position) FROM agents_message WHERE conversation_id = message.conversation_id), 0);
    INSERT INTO agents_message VALUES (message.*);
    INSERT INTO jobs_event (run_id, type, at, data, cause)
    VALUES (run.id, 'status', run.created_at, '{"status": "queued"}', jobs_last_event(run.cause_id, '', ''))
    RETURNING id INTO queued;
    INSERT INTO jobs_event (run_id, type, at, data, cause)
    VALUES (
        run.id, 'message', run.created_at, jsonb_build_object('role', message.role, 'message', message.id),
        coalesce(jobs_last_event(message.source_run_id, '', ''), queued)
    );
    RETURN jsonb_build_object('id', message.id, 'position', message.position, 'input', run.input, 'is_published', run.celery_id IS NOT NULL);
END $$;
