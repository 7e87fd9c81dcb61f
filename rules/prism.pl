% Where prism.chart and prism.analyze change their minds. A pack of your own comes before this one.

prism_threshold(series, 10).            % Colours in a chart, and slices of a pie.
prism_threshold(upright, 8).            % With more categories, bars lie on their side.
prism_threshold(dates, 60).             % With more dates that repeat, they are summed by day, month or year.
prism_threshold(categories, 50).        % A column with more values is not worth a breakdown.
prism_threshold(findings(shallow), 4).
prism_threshold(findings(deep), 10).
