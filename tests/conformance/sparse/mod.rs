//! The sparse cases.
