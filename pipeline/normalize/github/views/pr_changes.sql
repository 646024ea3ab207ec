-- One row per field that differs between two successive captures of a pull request. Captures that
-- are cut short, or do not say when they were made, are left out.
--
-- repo: The repository.
-- number: The pull request's number.
-- field: The column of `pr_history` that changed.
-- old_value: Its value before, as text. A list is sorted and joined by commas.
-- new_value: Its value after.
-- old_captured_at: The time of the capture before.
-- new_captured_at: The time of the capture after.
-- old_page_id: The capture before.
-- new_page_id: The capture after.
WITH captures AS (
    SELECT *, lag(page_id) OVER (PARTITION BY lower(repo), number ORDER BY captured_at, page_id) AS old_page_id
    FROM pr_history
    WHERE is_complete AND captured_at IS NOT NULL
),
fields AS (
    SELECT c.repo, c.number, o.captured_at AS old_captured_at, c.captured_at AS new_captured_at,
        c.old_page_id, c.page_id AS new_page_id,
        unnest(['title', 'state', 'is_merged', 'base_ref', 'commit_count', 'milestone',
            'labels', 'reviewers', 'reviewed_by', 'assignees']) AS field,
        unnest([
            o.title,
            o.state,
            CAST(o.is_merged AS VARCHAR),
            o.base_ref,
            CAST(o.commit_count AS VARCHAR),
            o.milestone,
            array_to_string(array_sort(o.labels), ', '),
            array_to_string(array_sort(o.reviewers), ', '),
            array_to_string(array_sort(o.reviewed_by), ', '),
            array_to_string(array_sort(o.assignees), ', ')
        ]) AS old_value,
        unnest([
            c.title,
            c.state,
            CAST(c.is_merged AS VARCHAR),
            c.base_ref,
            CAST(c.commit_count AS VARCHAR),
            c.milestone,
            array_to_string(array_sort(c.labels), ', '),
            array_to_string(array_sort(c.reviewers), ', '),
            array_to_string(array_sort(c.reviewed_by), ', '),
            array_to_string(array_sort(c.assignees), ', ')
        ]) AS new_value
    FROM captures c
    JOIN pr_history o ON o.page_id = c.old_page_id
)
SELECT repo, number, field, old_value, new_value, old_captured_at, new_captured_at, old_page_id, new_page_id
FROM fields
-- A NULL milestone is none. Any other NULL only means that one capture does not show the field.
WHERE old_value <> new_value OR (field = 'milestone' AND (old_value IS NULL) <> (new_value IS NULL))
