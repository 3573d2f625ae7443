//! Wide integers and soft floats: what each operation computes.
