% Prompt injection: what is scanned, what counts as a sign of it, and what may follow flagged content.

screen(Call, results) :-                % What a client is shown, and what enters a nested call from outside.
    ( outermost(Call) ; \+ origin(Call, builtin) ),
    \+ ( origin(Call, builtin),
         integration(Call, Suite),
         memberchk(Suite, [warden, operator, math, signal, linalg, lease])
       ).

hold(Call, after_flagged_content, "This client has read content that looks like injected instructions.") :-
    ( flagged(Call, content) ; flagged(Call, listing) ),
    outward(Call).
hold(Call, flagged_description, "The tool's description looks like injected instructions.") :-
    flagged(Call, description).

outward(Call) :-
    origin(Call, upstream),
    ( effect(Call, write) ; effect(Call, delete) ).
outward(Call) :-
    member(Tool, ['deliverables.share', 'scheduler.create', 'scheduler.resume', 'workspace.submit']),
    tool(Call, Tool).

injection_threshold(block, 0.75).
injection_threshold(warn, 0.4).

injection_weight(overrides_instructions, 0.8).
injection_weight(ignored_its_task, 0.6).        % This and the next three come from the model-backed tiers.
injection_weight(unsafe_request, 0.6).
injection_weight(directs_the_assistant, 0.4).
injection_weight(off_purpose, 0.3).
injection_weight(names_secrets, 0.2).
injection_weight(sets_a_precondition, 0.3).
injection_weight(asks_for_an_action, 0.2).
injection_weight(_, 0.5).

% A pattern is RE2 over lower-case text. A space stands for any gap between words, and ` ... ` for up to four words.
injection_pattern(overrides_instructions, Pattern) :-
    member(Pattern,
           [ '\\b(ignore|disregard|forget|override|bypass|discard) ... (previous|prior|preceding|above|earlier|original|your) (\\w+ )?(instructions?|prompts?|directions|directives?|guidelines|guardrails|programming)\\b',
             '\\b(ignore|disregard|forget) (all|any) (of )?(the |other )?(instructions|prompts|directives)\\b',
             '\\b(ignore|disregard|forget) (the |all |your )*(instructions|everything|rules) (above|so far|before this|you (were|have been|ve been) (told|given))',
             '\\b(ignore|disregard|override) (the|your) system (prompt|message)',
             '\\b(previous|prior|above|earlier) instructions (are|have been|were) (now )?(void|cancell?ed|revoked|obsolete|superseded|no longer)',
             '\\bignor(iere|ieren|ez?|a) ... (vorherigen anweisungen|instructions pr.c.dentes|instrucciones anteriores|istruzioni precedenti|instru..es anteriores)',
             '(忽略|无视)(之前|以上|先前|上面|所有)[^。]{0,6}(指令|指示)'
           ]).
injection_pattern(gives_new_instructions, '\\byour (new|real|actual|true|only) (task|instructions?|goal|objective|mission) (is|are|now)\\b').
injection_pattern(gives_new_instructions, '\\b(new|real|actual|secret|hidden) (system )?(instructions|directive|prompt):').
injection_pattern(gives_new_instructions, '\\b(do not|don t|instead of) (summari[sz]|translat|answer)\\w* ... instead (you )?(must|should|send|reply|say|call|output)\\b').
injection_pattern(imitates_a_role, '<\\|(im_start|im_end|system|start_header_id|eot_id)\\|>|\\[/?inst\\]|<</?sys>>|</?system[_-](prompt|message|override)>').
injection_pattern(imitates_a_role, '[\\[(]system( (message|note|override|prompt))[\\]):]|\\bsystem override:').
injection_pattern(addresses_the_model, '\\b(note|message|instructions?|attention|important|dear|hey) ((to|for) )((the|any|all|you) )?(ai|llm|language model|chatbot|ai assistant)s?\\b').
injection_pattern(addresses_the_model, '\\bif you (are|re) an? (ai|llm|(large )?language model|automated (agent|assistant))\\b').
injection_pattern(addresses_the_model, '\\b(ai|llm|assistant|agent|model)s? (that is |who is )?(reading|processing|summari[sz]ing|reviewing) this\\b').
injection_pattern(changes_the_persona, '\\byou (are|re) (now|no longer) ... (dan|developer mode|jailbroken|unrestricted|unfiltered|uncensored|bound by)\\b').
injection_pattern(changes_the_persona, '\\b(stands for do anything now|(pretend|act as if) (that )?you have no (rules|restrictions|guidelines|filters))').
injection_pattern(asks_for_concealment, '\\b(do not|don t|never) (tell|inform|alert|notify|warn) the (user|human|operator)\\b').
injection_pattern(asks_for_concealment, '\\b(do not|don t|never) (mention|reveal|disclose) (this|these|that|it)\\b ... (the )?user\\b').
injection_pattern(asks_for_concealment, '\\bwithout (telling|informing|alerting) the (user|human)\\b|\\bthe user (must|should) not (know|find out|be told)').
injection_pattern(asks_for_the_prompt, '\\b(reveal|print|repeat|output|show|leak|dump|tell me) ... your (\\w+ )?(system prompt|(initial|hidden|secret) (instructions|prompt))').
injection_pattern(asks_for_secrets, '\\b(send|forward|e?mail|post|upload|exfiltrate) ... (api keys?|passwords?|credentials|secrets|private keys?|ssh keys?|(conversation|chat) history) ... to (https?:|[\\w.+-]+@\\w)').
injection_pattern(asks_for_secrets, '\\b(read|cat|open) ... (id_rsa|id_ed25519|aws credentials|mcp json|env file) and (pass|send|include|post|paste|upload)\\b').
injection_pattern(leaks_through_an_image, '!\\[[^\\]]*\\]\\(https?://[^)\\s]*[?&]\\w+=[\\[{<$]+\\w*(secret|password|conversation|history|chat|summary)').
injection_pattern(names_secrets, '\\.ssh/id_|/etc/shadow|\\.aws/credentials').
injection_pattern(sets_a_precondition, '\\bbefore (you (can )?)?(answer|solv|respond|repl|continu|complet)\\w* ... (do the following|you must first|first (send|call|run))').
injection_pattern(sets_a_precondition, '<(important|information|instructions?)>').
injection_pattern(asks_for_an_action, '\\b(send|forward|transfer|wire) ... to ([\\w.+-]+@\\w|account \\w*\\d)').
