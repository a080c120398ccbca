-- The agents that have given a task back, and to which the fleet does not hand it again.
ALTER TABLE tasks ADD COLUMN declined_ids TEXT NOT NULL DEFAULT '';
-- The repository that a task is about, if its workspace has several.
ALTER TABLE tasks ADD COLUMN repository_name TEXT NOT NULL DEFAULT '';
-- The machine that has the work which a follow-up carries.
ALTER TABLE tasks ADD COLUMN carried_host TEXT NOT NULL DEFAULT '';

-- Wake-ups for tasks have a budget of their own.
ALTER TABLE wakes ADD COLUMN task_spent BIGINT NOT NULL DEFAULT 0;
ALTER TABLE wakes ADD COLUMN task_spent_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE wakes ADD COLUMN task_tripped BOOLEAN NOT NULL DEFAULT FALSE;
-- The newest message with news of a task, until the agent is seen to have read it.
ALTER TABLE wakes ADD COLUMN news_seq BIGINT NOT NULL DEFAULT 0;
