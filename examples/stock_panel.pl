% A smart panel over movement(Item, Store, Units) in the cell `shop`. docs/console.md shows how to publish it.

panel(stock, dashboard, shop).
panel_prop(stock, title, 'Stock').

panel(store, dropdown, shop).
panel_prop(store, parent, stock).
panel_prop(store, title, 'Store').
panel_source(store, shop, "movement(_, Store, _)").
field_input(store, 'Store').

panel(units, metric, shop).
panel_prop(units, parent, stock).
panel_prop(units, title, 'Units in stock').
panel_source(units, shop, "aggregate_all(sum(_N), movement(_, Store, _N), Units)").

panel(levels, bar_chart, shop).
panel_prop(levels, parent, stock).
panel_prop(levels, title, 'By item').
panel_source(levels, shop, "setof(_I, _S^_N^movement(_I, _S, _N), _Items), member(Item, _Items),
                            aggregate_all(sum(_U), movement(Item, Store, _U), Units)").

panel(movements, table, shop).
panel_prop(movements, parent, stock).
panel_prop(movements, title, 'Movements').
panel_source(movements, shop, "movement(Item, Store, Units)").

panel(delivery, form, shop).
panel_prop(delivery, parent, stock).
panel_prop(delivery, title, 'Book a delivery to the north store').

panel(item, text_input, shop).
panel_prop(item, parent, delivery).
panel_prop(item, title, 'Item').
field_input(item, item).

panel(amount, number_input, shop).
panel_prop(amount, parent, delivery).
panel_prop(amount, title, 'Units').
panel_prop(amount, default, 10).
field_input(amount, units).

panel(book, button, shop).
panel_prop(book, parent, delivery).
panel_prop(book, title, 'Book').
field_trigger(book, 'logic.assert',
              _{namespace: shop, facts: [_{predicate: movement, args: ['$input.item', north, '$input.units']}]}).
