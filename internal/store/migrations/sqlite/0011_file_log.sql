-- +goose Up

-- The latest changes to the workspace's files, newest first, by which a process brings its cached list up to date.
ALTER TABLE workspaces ADD COLUMN file_log TEXT NOT NULL DEFAULT '';
UPDATE workspaces SET file_log = '0'; -- Only a workspace that has never had a file has an empty log.
