CREATE TABLE fingerprints (
    queue TEXT NOT NULL,
    repository TEXT NOT NULL,
    subfolder TEXT NOT NULL,
    sha TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    PRIMARY KEY (queue, repository, subfolder, sha)
);
