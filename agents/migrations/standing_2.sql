-- Replaces that of step_1.sql: a workspace is also exposed by its uploads.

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
            'files_mark', coalesce(
                (SELECT mark FROM jobs_exposure WHERE id = c.workspace),
                (SELECT mark FROM jobs_exposure WHERE id = (place->>'uploads')::uuid)
            ),
            'is_active', (SELECT is_active FROM $user_table WHERE $user_id = (place->>'principal')::$user_id_type),
            'runs_as', EXISTS (SELECT FROM jobs_task WHERE id = (place->>'task')::uuid AND run_as_id + 0 IS NOT NULL),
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
