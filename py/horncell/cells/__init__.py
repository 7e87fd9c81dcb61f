"""Logic Cells: durable Prolog namespaces. `service.Cells` is the way in, and `ops` what it takes."""
