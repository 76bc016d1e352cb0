//! Tests of campaigns, the fuzz targets and the self-test.

mod campaigns;
mod corpus;
mod self_test;
mod targets;
