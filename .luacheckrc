std = "lua54"
max_line_length = 100
globals = { "ControlCallback" }
exclude_files = { "build*/", ".ci/node_modules/", ".cache/" }

-- Declarations for editors: functions without bodies, and prose that cannot be wrapped.
files["bindings/annotations"] = { unused = false, max_comment_line_length = false }
