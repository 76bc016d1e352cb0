//! Reports: JSON, HTML, JUnit and Markdown; merge and diff.
