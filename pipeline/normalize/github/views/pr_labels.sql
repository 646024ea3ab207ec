-- One row per current label of a pull request.
--
-- repo: The repository.
-- number: The pull request's number.
-- label: The label.
SELECT repo, number, unnest(labels) AS label
FROM pull_requests
