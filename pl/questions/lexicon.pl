:- module(question_lexicon,
          [ lemma/2,                    % +Word, -Lemma
            plural/1,                   % +Word
            participle/1,               % +Word
            same_noun/2,                % +Lemma, +Other
            same_root/2,                % +Verb, +Noun
            akin/2,                     % +Word, -Lemma
            gender/2,                   % +Lemma, -Spellings
            place_of/2,                 % +Adjective, -Place
            small_word/1,               % +Word
            key_word/1,                 % ?Lemma
            classifier/1,               % +Lemma
            extensive/1,                % +Lemma
            intensive/1,                % +Lemma
            naming/1,                   % +Word
            takings/1,                  % +Lemma
            monetary/1,                 % +Lemma
            ranking_word/1,             % +Word
            uncounted/1,                % +Lemma
            calendar_unit/1,            % ?Lemma
            scale/5,                    % ?Adjective, ?Comparative, ?Superlative, ?Dimension, ?Direction
            dimension/3,                % ?Dimension, -Lemmas, -Sense
            unit/2,                     % +Word, -Lemmas
            heading_word/2              % ?Heading, +Word
          ]).
:- use_module(library(lists), [append/3, member/2]).
:- use_module('../types/english', [singular/2]).

/** <module> The nouns and adjectives of English that questions about tables lean on

Nothing here belongs to one data set. Every word is in lower case.
*/

%!  lemma(+Word:atom, -Lemma:atom) is det.
%   Word in the singular, and in full if column names often shorten it.
lemma(Word, Lemma) :-
    ( irregular(Word, One) -> true ; singular(Word, One) ),
    ( short(One, Full) -> Lemma = Full ; Lemma = One ).

irregular(people, person).
irregular(salespeople, salesperson).
irregular(children, child).
irregular(men, man).
irregular(women, woman).
irregular(statuses, status).
irregular(buses, bus).
irregular(bonuses, bonus).
irregular(campuses, campus).
irregular(series, series).
irregular(species, species).
irregular(news, news).
irregular(has, has).
irregular(was, was).
irregular(does, does).
irregular(its, its).
irregular(criteria, criterion).
irregular(skus, sku).
irregular(diagnoses, diagnosis).
irregular(diagnosis, diagnosis).

short(Short, Full) :-
    memberchk(Short-Full,
              [ abbr-abbreviation, abbrev-abbreviation, acct-account, addr-address, alt-altitude, amt-amount,
                apt-apartment, arr-arrival, avg-average, bal-balance, bldg-building,
                cd-code, cnt-count, cust-customer, dep-departure,
                dept-department, desc-description, descr-description, dest-destination, dist-distance, dt-date,
                emp-employee, identifier-id, lat-latitude, lng-longitude, lon-longitude, max-maximum, mfr-manufacturer,
                mgr-manager, min-minimum, nbr-number, num-number, org-organization, organisation-organization,
                pct-percentage, percent-percentage, pop-population, prod-product, qty-quantity, sched-scheduled,
                src-source, tel-phone, telephone-phone, temp-temperature, txn-transaction, yr-year, colour-color ]).

%!  plural(+Word:atom) is semidet.
plural(Word) :-
    ( irregular(Word, One) -> true ; singular(Word, One) ),
    One \== Word.

%!  participle(+Word:atom) is semidet.
participle(Word) :-
    (   sub_atom(Word, Before, _, 0, ed)
    ->  Before > 2,
        \+ sub_atom(Word, _, _, 0, eed)
    ;   memberchk(Word, [born, built, made, paid, sent, sold, held, won, written])
    ).

%!  same_noun(+Lemma:atom, +Other:atom) is semidet.
same_noun(Lemma, Other) :-
    (   Lemma == Other
    ->  true
    ;   synonyms(Words),
        memberchk(Lemma, Words),
        memberchk(Other, Words)
    ->  true
    ).

%!  same_root(+Verb:atom, +Noun:atom) is semidet.
%   They start alike, as "registered" and "registration" do.
same_root(Verb, Noun) :-
    sub_atom(Verb, 0, 4, _, Root),
    sub_atom(Noun, 0, 4, _, Root).

%!  akin(+Word:atom, -Lemma:atom) is nondet.
%   A column may have Lemma in its name for what a question calls Word.
akin(Word, Lemma) :-
    lemma(Word, Own),
    (   synonyms(Words),
        memberchk(Own, Words)
    ;   stands_for(Said, Words),
        memberchk(Own, Said)
    ),
    member(Lemma, Words),
    Lemma \== Own.
akin(Word, Lemma) :-                    % "approver" for approved_by
    lemma(Word, Own),
    member(Ending, [er, or]),
    atom_concat(Stem, Ending, Own),
    atom_concat(Stem, ed, Lemma).

synonyms([country, nation]).
synonyms([city, town]).
synonyms([customer, client]).
synonyms([employee, staff, worker]).
synonyms([maker, manufacturer]).
synonyms([supplier, vendor]).
synonyms([deal, opportunity]).
synonyms([shop, store]).
synonyms([film, movie]).
synonyms([teacher, instructor]).
synonyms([rep, representative, salesperson]).
synonyms([gender, sex]).
synonyms([type, kind]).
synonyms([zip, zipcode, postcode]).
synonyms([salary, wage]).
synonyms([revenue, turnover]).
synonyms([airline, carrier]).
synonyms([plane, airplane, aircraft]).
synonyms([surname, lastname]).

stands_for([revenue, sale, value, worth], [amount]).
stands_for([revenue, sale, spend, spending], [total]).
stands_for([sale], [revenue]).
stands_for([amount], [value, total]).
stands_for([person, inhabitant, resident], [population]).
stands_for([person, headcount, everyone], [employee, staff]).
stands_for([unit], [quantity]).
stands_for([company], [account]).
stands_for([nation, country], [nationality, citizenship]).
stands_for([born], [birth]).
stands_for([weigh, weighed, weighing], [weight]).
stands_for([aged], [age]).
stands_for([cost, costing], [price]).
stands_for([earn, earned, earning], [salary, earning, income]).
stands_for([paid], [payment, salary, wage]).
stands_for([pay], [salary, wage]).
stands_for([borrowed, lent], [loan]).
stands_for([diagnosed], [diagnosis]).
stands_for([sold], [sale]).
stands_for([arrived, arrive, arriving], [arrival]).
stands_for([departed, depart, departing], [departure]).
stands_for([delivered], [delivery]).
stands_for([owned], [owner]).
stands_for([managed], [manager]).
stands_for([directed], [director]).
stands_for([written, wrote, writer, author], [writer, author, written]).
stands_for([published], [publisher, publication]).
stands_for([supplied], [supplier]).
stands_for([made, built, manufactured], [maker, manufacturer]).

%!  gender(+Lemma:atom, -Spellings:list(atom)) is semidet.
gender(Lemma, Spellings) :-
    member(Spellings, [[female, woman, f], [male, man, m]]),
    append(Words, [_], Spellings),
    memberchk(Lemma, Words),
    !.

%!  place_of(+Adjective:atom, -Place:atom) is nondet.
%   Place is how a place might be spelled whose things are Adjective.
place_of(Adjective, Place) :-
    (   memberchk(Adjective-Place, [french-france, dutch-netherlands, spanish-spain, swiss-switzerland, greek-greece,
                                     german-germany, us-usa, usa-us, us-'united states', usa-'united states',
                                     uk-'united kingdom' ])
    ;   member(Ending-Own, [an-a, an-'', an-o, ian-'', ian-a, ian-y, an-y, ese-'', ese-a]),
        atom_concat(Stem, Ending, Adjective),
        atom_length(Stem, Length),
        Length > 2,
        atom_concat(Stem, Own, Place)
    ).

%!  small_word(+Word:atom) is semidet.
%   A name means the same without it.
small_word(Word) :-
    memberchk(Word, [of, the, in, at, on, by, is, has]).

%!  key_word(?Lemma:atom) is nondet.
key_word(Lemma) :-
    member(Lemma, [id, code, key, number, uid, uuid, sku]).

%!  classifier(+Lemma:atom) is semidet.
%   It says in what form a column holds its subject, so people leave it out: the stage, for StageName.
classifier(Lemma) :-
    memberchk(Lemma, [ name, code, id, number, date, form, text, flag, amount, value, count, total, level,
                       usd, eur, gbp, c, dollar, euro, billion, million,
                       thousand, percentage, km, mile, kg, minute, hour, day, second ]).

%!  extensive(+Lemma:atom) is semidet.
%   Its values add up.
extensive(Lemma) :-
    memberchk(Lemma, [ amount, revenue, sale, profit, quantity, total, spend, value, population, area, budget,
                       expense, income, volume, count, number, balance, cost, tax, subtotal ]).

%!  intensive(+Lemma:atom) is semidet.
intensive(Lemma) :-
    memberchk(Lemma, [average, mean, median, maximum, minimum, rate, ratio, percentage, per, price, year, age]).

%!  uncounted(+Lemma:atom) is semidet.
%   Its value says how large one is, and not how many there are: "how many fines" is no sum of fines.
uncounted(Lemma) :-
    memberchk(Lemma, [ amount, profit, bonus, charge, commission, cost, deposit, discount, donation, expense, fare,
                       fee, fine, grade, payment, penalty, price, rating, refund, salary, score, tax, tip, wage, age,
                       weight, height, temperature, delay, balance, budget, rate ]).

%!  naming(+Word:atom) is semidet.
%   A number under this name says which one, and not how many.
naming(Word) :-
    memberchk(Word, [ zip, zipcode, postcode, phone, ssn, isbn, manager, supervisor, boss, advisor, adviser, mentor,
                      owner, parent, assignee, author, customer, client, user, account, supplier, vendor, agent, rep ]).

%!  monetary(+Lemma:atom) is semidet.
monetary(Lemma) :-
    memberchk(Lemma, [ amount, revenue, sale, profit, total, subtotal, spend, value, budget, expense, income, balance,
                       cost, price, tax, fee, salary, payment ]).

%!  takings(+Lemma:atom) is semidet.
%   A table of these stands for their amount.
takings(Lemma) :-
    memberchk(Lemma, [sale, expense, revenue, cost]).

%!  ranking_word(+Word:atom) is semidet.
%   It ranks or measures things, so it is no short form of a name: "best" of "Best Buy", "new" of "New York".
ranking_word(Word) :-
    (   ( scale(Word, _, _, _, _) ; scale(_, Word, _, _, _) ; scale(_, _, Word, _, _) )
    ;   memberchk(Word, [first, second, third, last, next, top, bottom, total, average, most, least, current, past])
    ),
    !.

%!  calendar_unit(?Lemma:atom) is nondet.
calendar_unit(Lemma) :-
    member(Lemma, [day, week, month, quarter, year]).

%!  scale(?Adjective, ?Comparative, ?Superlative, ?Dimension, ?Direction) is nondet.
%   What is Superlative comes first when things are sorted by Dimension in Direction.
scale(high, higher, highest, degree, desc).
scale(great, greater, greatest, degree, desc).
scale(low, lower, lowest, degree, asc).
scale(large, larger, largest, size, desc).
scale(big, bigger, biggest, size, desc).
scale(small, smaller, smallest, size, asc).
scale(old, older, oldest, age, desc).
scale(young, younger, youngest, age, asc).
scale(new, newer, newest, time, desc).
scale(late, later, latest, time, desc).
scale(recent, -, -, time, desc).
scale(early, earlier, earliest, time, asc).
scale(long, longer, longest, length, desc).
scale(short, shorter, shortest, length, asc).
scale(short, shorter, shortest, height, asc).
scale(high, higher, highest, height, desc).
scale(tall, taller, tallest, height, desc).
scale(heavy, heavier, heaviest, weight, desc).
scale(light, lighter, lightest, weight, asc).
scale(fast, faster, fastest, speed, desc).
scale(slow, slower, slowest, speed, asc).
scale(cheap, cheaper, cheapest, price, asc).
scale(expensive, pricier, priciest, price, desc).
scale(costly, costlier, costliest, price, desc).
scale(valuable, -, -, worth, desc).
scale(rich, richer, richest, worth, desc).
scale(profitable, -, -, profit, desc).
scale(populous, -, -, population, desc).
scale(good, better, best, merit, desc).
scale(bad, worse, worst, merit, asc).
scale(experienced, -, -, experience, desc).
scale(far, farther, farthest, distance, desc).
scale(far, further, furthest, distance, desc).

%!  dimension(?Dimension:atom, -Lemmas:list(atom), -Sense) is nondet.
%   A column named with one of Lemmas measures Dimension, in the `same` sense or the `reverse`. The best come first.
dimension(size, [size], same).
dimension(size, [amount, value, total, revenue, area, population, capacity, employee], same).
dimension(age, [age], same).
dimension(age, [birth, birthday, birthdate, dob, born], reverse).
dimension(length, [length, duration, distance], same).
dimension(length, [page], same).
dimension(merit, [rating, score], same).
dimension(experience, [experience], same).
dimension(height, [height], same).
dimension(weight, [weight], same).
dimension(speed, [speed], same).
dimension(price, [price], same).
dimension(price, [cost], same).
dimension(worth, [value, worth, amount], same).
dimension(profit, [profit], same).
dimension(population, [population], same).
dimension(distance, [distance], same).

%!  unit(+Word:atom, -Lemmas:list(atom)) is semidet.
%   Word is a unit of measure, and the usual one for a column with one of Lemmas in its name.
unit(Word, Lemmas) :-
    singular(Word, One),
    member(Units-Lemmas, [ [minute, min]-[delay], [mile, km, kilometer, kilometre]-[distance],
                           [kg, kilogram, lb, pound]-[weight], [cm, inch]-[height], [year]-[age, expectancy],
                           [unit]-[quantity], [person]-[population], [degree]-[temperature],
                           [second, hour, day, week, month, meter, metre, feet, gram, ton]-[] ]),
    memberchk(One, Units),
    !.

%!  heading_word(?Heading, +Word:atom) is nondet.
%   Word, in a question or in a column's name, is about where something comes `from` or goes `to`.
heading_word(from, Word) :-
    memberchk(Word, [from, origin, source, depart, departs, departed, departing, departure, leave, leaves, leaving,
                     left, out, originate, originating, sender, pickup]).
heading_word(to, Word) :-
    memberchk(Word, [to, into, destination, arrive, arrives, arrived, arriving, arrival, land, lands, landed,
                     landing, recipient, dropoff]).
