% How tools and learned skills are scored against a goal. The first answer stands.

search_weight(chance, 0.1).         % The similarity of texts that have nothing in common.
search_weight(words, 0.2).          % Of BM25 beside a cosine.
search_weight(words_alone, 0.6).    % Of BM25 without one, which keeps scores on much the same scale.
search_weight(whole, 0.4).          % Of the whole goal beside its best part.

% In discovery.discover, a first-party tool that scores less than a good match is marked down. The best of them
% is marked down only if it is a guess. With good_match at 0, none is.
search_weight(good_match, 0.5).
search_weight(guess, 0.25).
