% What a lease costs. kernel/leases.pl describes the hooks.

frames_per_charge(_, 1000).

base_price(Call, 0) :-                  % The escrow pays for frames, and an empty account can still close.
    origin(Call, builtin),
    tool(Call, Name),
    memberchk(Name, ['lease.frame', 'lease.close']).
