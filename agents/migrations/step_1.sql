-- The commit of agents/runtime/store.py, as one round trip. It builds on jobs/migrations/commit_1.sql.

CREATE OR REPLACE FUNCTION agents_standing(place jsonb) RETURNS jsonb LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (
        SELECT jsonb_build_object(
            'todos', c.todos, 'notes', c.notes, 'loaded', c.loaded, 'summarized_to', c.summarized_to, 'goal', a.goal,
            'unread', (
                SELECT bool_or(NOT quiet) FILTER (WHERE run_id = a.run_id)
                FROM agents_message WHERE conversation_id = c.id AND position IS NULL
            ),
            'mark', (SELECT mark FROM jobs_exposure WHERE id = c.id),
            'files_mark', (SELECT mark FROM jobs_exposure WHERE id = c.workspace),
            'is_active', (SELECT is_active FROM auth_user WHERE id = (place->'principal')::bigint),
            'runs_as', EXISTS (SELECT FROM jobs_task WHERE id = (place->>'task')::uuid AND run_as_id + 0 IS NOT NULL),
            'rights', (
                SELECT coalesce(jsonb_object_agg(id, jsonb_build_object(
                    'tools', tools, 'auto_approve', auto_approve, 'hosts', hosts, 'sandbox_network', sandbox_network
                )), '{}')
                FROM agents_agent WHERE id = ANY (translate(place->>'agents', '[]', '{}')::bigint[])
            )
        )
        FROM agents_assignment a JOIN agents_conversation c ON c.id = a.speaks_in_id
        WHERE a.run_id = (place->>'run')::uuid
    );
END $$;

CREATE OR REPLACE FUNCTION agents_commit_step(claim jsonb, place jsonb, assumed jsonb, writes jsonb)
RETURNS jsonb LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    run uuid := claim->>'run';
    answer jsonb := jobs_check(claim);
    changes jsonb := writes->'changes';
    standing jsonb;
    message agents_message;
    ids jsonb := '{}';
BEGIN
    IF answer->>'outcome' IN ('busy', 'fenced') THEN
        RETURN answer;
    END IF;
    standing := agents_standing(place);
    IF answer->>'outcome' = 'landed' OR standing <> assumed OR (writes->'starts')::boolean AND answer->'stop' <> 'null' THEN
        RETURN answer || jsonb_build_object('standing', standing);
    END IF;

    FOR n IN 0 .. jsonb_array_length(writes->'messages') - 1 LOOP
        message := jsonb_populate_record(NULL::agents_message, writes->'messages'->n);
        message.id := nextval(pg_get_serial_sequence('agents_message', 'id'));
        INSERT INTO agents_message VALUES (message.*);
        ids := ids || jsonb_build_object(message.position, message.id);
    END LOOP;
    FOR n IN 0 .. jsonb_array_length(changes->'events') - 1 LOOP
        IF changes->'events'->n->'data' ? 'message' THEN
            changes := jsonb_set(changes, ARRAY['events', n::text, 'data', 'message'], ids->(changes->'events'->n->'data'->>'message'));
        END IF;
    END LOOP;
    answer := jobs_apply(run, changes, answer);

    IF writes->'mark' = 'null' AND writes->'files_mark' = 'null' THEN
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
