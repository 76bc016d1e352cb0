//! Runs PTX on a GPU, in a worker process.
