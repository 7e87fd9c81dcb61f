% What is known of common upstream servers. The hooks are described in docs/upstreams.md.

% Two assistants that drive one browser get in each other's way.
upstream_scope(software('Playwright'), client).

% The filesystem server replaces the folders that it was given with the client's roots.
confined_by_roots(software('secure-filesystem-server')).

% `uv --directory DIR run ...` and the like say where a server's code is, not what it may read.
launcher_option('--directory').
launcher_option('--project').
launcher_option('--prefix').
launcher_option('--from').

% mcp-server-sqlite reports failures as ordinary results.
upstream_error(software(sqlite), _, starts("Database error: ")).
upstream_error(software(sqlite), _, starts("Error: ")).

upstream_truncated(software('mcp-fetch'), fetch, ends("to get more content.</error>")).
