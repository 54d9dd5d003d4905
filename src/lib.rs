mod analysis; mod capture; mod files; mod filter; mod limits; mod platform; mod protocol; mod redact; mod report; mod rules; mod session; mod shim; mod text;
