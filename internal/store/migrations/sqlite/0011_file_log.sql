-- +goose Up

-- The latest changes to the workspace's files, newest first, by which a process brings its cached list up to date.
ALTER TABLE workspaces ADD COLUMN file_log TEXT NOT NULL DEFAULT '';
