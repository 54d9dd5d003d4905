//! The rules about content and capabilities, beyond their one case and near miss.
