//! The rules about HTTP, beyond their one case and near miss.
