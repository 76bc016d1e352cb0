//! A runner for tests with RUN lines.
