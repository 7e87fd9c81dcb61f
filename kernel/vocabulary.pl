:- module(vocabulary, []).
