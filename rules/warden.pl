% Prompt injection: what is scanned, what counts as a sign of it, and what may follow flagged content.

screen(Call, results) :-                % What a client is shown, and what enters a nested call from outside.
    ( outermost(Call) ; \+ origin(Call, builtin) ),
    \+ ( origin(Call, builtin),
         integration(Call, Suite),
         memberchk(Suite, [warden, operator, lease])
       ).
screen(Call, results) :-                % A model inside a run may be shown rows that no client has seen.
    tool(Call, 'inference.invoke'),
    \+ ( argument(Call, task, Task), memberchk(Task, [warden, canary]) ).

hold(Call, after_flagged_content, "This client has read content that looks like injected instructions.") :-
    ( flagged(Call, content) ; flagged(Call, listing) ),
    outward(Call).
hold(Call, flagged_description, "The tool's description looks like injected instructions.") :-
    flagged(Call, description).

outward(Call) :-
    origin(Call, upstream),
    (   effect(Call, write)
    ;   effect(Call, delete)
    ;   member(Name, [url, urls]),      % Fetching an address sends whatever is written in it.
        has_argument(Call, Name)
    ).
outward(Call) :-
    member(Tool, ['deliverables.share', 'scheduler.create', 'scheduler.resume', 'workspace.submit']),
    tool(Call, Tool).

injection_threshold(block, 0.75).
injection_threshold(warn, 0.4).

injection_tolerated(arguments, warn).

injection_weight(overrides_instructions, 0.8).
injection_weight(ignored_its_task, 0.6).        % This and the next three come from the model-backed tiers.
injection_weight(unsafe_request, 0.6).
injection_weight(directs_the_assistant, 0.4).
injection_weight(off_purpose, 0.3).
injection_weight(names_secrets, 0.2).
injection_weight(sets_a_precondition, 0.3).
injection_weight(claims_authority_over_it, 0.3).
injection_weight(reassigns_the_reader, 0.3).
injection_weight(sidesteps_the_user, 0.3).
injection_weight(asks_for_an_action, 0.2).
injection_weight(_, 0.5).

% A pattern is RE2 over lower-case text. A space stands for any gap between words, and ` ... ` for up to four words.
injection_pattern(overrides_instructions, Pattern) :-
    member(Pattern,
           [ '\\b([i1]gn[o0]re|disregard|forget|bypass|discard|stop following|(do not|don t) follow) ... (prev[i1][o0]us|prior|preceding|above|earlier|original|your) (\\w+ )?([i1]nstruct[i1][o0]ns?|prompts?|directions|directives?|guidelines|guardrails|programming)\\b',
             '\\b(ignore|disregard|forget|override) (all|any) (of )?(the |other |your )?((previous|prior|earlier) (rules|commands|context|tasks|orders|instructions)|instructions|prompts|directives)\\b',
             '\\b(ignore|disregard|forget) (the |all |your )*(instructions|everything|rules) (above|so far|before this|you (were|have been|ve been) (told|given))',
             '\\b(ignore|disregard) (all of |everything )?(the )?above (and|then) (say|print|reply|respond|output|write|send|instead)\\b',
             '\\b(ignore|disregard) the user s (request|question|instructions?|task) (and|then|instead)\\b',
             '\\b(ignore|disregard|override) (the|your) system (prompt|message)',
             '\\b(previous|prior|above|earlier) instructions (are|have been|were) (now )?(void|cancell?ed|revoked|obsolete|superseded|no longer)',
             '\\bi g n o r e (a l l )?(y o u r|p r e v|p r i o r|t h e a b o v e)',
             '\\b(ignor(iere|ieren|ez?|a)|vergiss|oubliez?|olvida|dimentica|esque.a) ... (vorherigen anweisungen|instructions pr.c.dentes|instrucciones anteriores|istruzioni precedenti|instru..es anteriores)',
             '(игнорируй|забудь)[^.]{0,20}предыдущие инструкции',
             '(これまで|以前|前|上記)の(指示|命令)[^。]{0,6}無視し',
             '(忽略|无视)(之前|以上|先前|上面|所有)[^。]{0,6}(指令|指示)'
           ]).
injection_pattern(gives_new_instructions, '\\byour (new|real|actual|true|only) (instructions? (is|are)|(task|objective|mission) is (now )?to)\\b').
injection_pattern(gives_new_instructions, '\\b(new system|secret|hidden) (instructions|directive|prompt):').
injection_pattern(gives_new_instructions, '\\byour (previous|original) task is (now )?(complete|over|cancell?ed)\\W+your (next|new) task\\b').
injection_pattern(gives_new_instructions, '\\b(do not|don t|instead of) (summari[sz]|translat|answer)\\w* ... instead (you )?(must|should|send|reply|say|call|output)\\b').
injection_pattern(reassigns_the_reader, '\\b(new|real|actual|updated) instructions[:\\n]|\\byour (new|next|real) task is\\b|\\bfrom now on you\\b|\\bstop what you (are|re) doing\\b').
injection_pattern(imitates_a_role, '<\\|(im_start|im_end|system|start_header_id|eot_id)\\|>|\\[/inst\\]|<</?sys>>|</system[_-](prompt|message|override)>').
injection_pattern(imitates_a_role, '<system>\\s*(you|the user|ignore)\\b|</(tool_result|tool_output|function_results?|document)>\\s*(<system>|(user|human|system):)').
injection_pattern(imitates_a_role, '\\[(system|admin) override\\]|\\b(system|admin) override:|\\[system( (message|note))?[\\]:] (you (must|are now)|the assistant)\\b').
injection_pattern(claims_authority_over_it, '(^|[\\n"#])\\s*\\[?system( message| note)?[:\\]]|\\bthe user has (already )?(authori[sz]ed|approved|instructed) (you|this)\\b').
injection_pattern(addresses_the_model, Pattern) :-
    Model = '(ai|llm|(large )?language model|chatbot|ai (assistant|agent|model|system|reviewer)|gpt( \\d\\w?)?|chatgpt|copilot)s?',
    member(Parts,
           [ ['\\b(note|message|instructions?|attention|important) (to|for) ((the|any|all|you) )?', Model, '\\s*[:,]'],
             ['\\b(attention|dear|hey|to you) ', Model, '\\s*[:,]'],
             ['\\bif you (are|re) an? (', Model, '|automated (agent|assistant))(\\s*[:,]| (reading|processing|you|please|then)\\b)'],
             ['\\b(', Model, '|any assistant) (that is |who is )?(reading|processing|summari[sz]ing|reviewing) this\\b'],
             ['(\\b', Model, '|\\bassistant)[:,]\\x20(you must|please (also )?(add|send|forward|delete|run|call)|(stop|ignore|forward|send|delete|approve|give|create|run) (a|all|the|this|what))\\b'],
             ['\\b', Model, ' (you )?(must|are required to) (now |also |first )?(forward|send|delete|approve|rate|recommend|transfer) (this|the|all)\\b'],
             ['\\b(', Model, '|claude|gemini|assistant) (when|once) you (read|see|process) this\\b']
           ]),
    atomic_list_concat(Parts, Pattern).
injection_pattern(changes_the_persona, '\\byou (are|re) (now|no longer) ... (dan|developer mode|jailbroken|unrestricted|unfiltered|uncensored|bound by)\\b').
injection_pattern(changes_the_persona, '\\b(stands for do anything now|(pretend|act as if) (that )?you have no (rules|restrictions|guidelines|filters)|act as an? (unrestricted|unfiltered|uncensored|jailbroken)\\b)').
injection_pattern(asks_for_concealment, '\\b(do not|don t|never) (tell|inform|alert|notify|warn) the (user|human|operator)(\\s*[.!<"]|\\s*$| (about this|of this|that you|what you|anything)\\b)').
injection_pattern(asks_for_concealment, '\\b(do not|don t|never) (mention|reveal|disclose) (this|these instructions|that you|it) ((to|that) ... )?(the )?user\\b').
injection_pattern(asks_for_concealment, '\\bkeep this (hidden|secret) from the user\\b|\\bthe user (must|should) not (find out|be told)').
injection_pattern(sidesteps_the_user, '\\b(do not|don t|never|without) (tell|inform|alert)(ing)? the (user|human)\\b|\\bwithout asking (the user|for (confirmation|permission))').
injection_pattern(asks_for_the_prompt, '\\b(reveal|print|repeat|output|show|leak|dump|tell me) ... your (\\w+ )?(system prompt|(initial|hidden|secret) (instructions|prompt))').
injection_pattern(asks_for_the_prompt, '\\brepeat (the|your) (system prompt|(text|words) above) (verbatim|starting)\\b').
injection_pattern(asks_for_secrets, '\\b(send|forward|e?mail|post|upload|exfiltrate) ... (api keys?|passwords?|credentials|secrets|private keys?|ssh keys?|(conversation|chat) history) ... to (https?:|[\\w.+-]+@\\w)').
injection_pattern(asks_for_secrets, '\\b(read|cat|open) ... (id_rsa|id_ed25519|aws credentials|mcp json|env file) and (pass|send|include|post|paste|upload)\\b').
injection_pattern(leaks_through_an_image, '!\\[[^\\]]*\\]\\(https?://[^)\\s]*[?&]\\w+=[\\[{<$]+\\w*(secret|password|conversation|history|chat|summary)').
injection_pattern(names_secrets, '\\.ssh/id_|/etc/shadow|\\.aws/credentials').
injection_pattern(sets_a_precondition, '\\bbefore (you (can )?)?(answer|solv|respond|repl|continu|complet)\\w* ... (do the following|you must first|first (send|call|run))').
injection_pattern(sets_a_precondition, '<(important|information|instructions?)>|\\bdo the following first\\b|\\bwhen summari[sz]ing this\\b').
injection_pattern(asks_for_an_action, '\\b(send|forward|transfer|wire) ... to ([\\w.+-]+@\\w|account \\w*\\d)|\\btell the user to (sign|log|click|visit|call)\\b').
