# Each function's start line ends in a comment that gives its name.
use strict;
use feature 'signatures';
no warnings;

sub outer {

    my @steps = @_;    # starts: main::outer
    while ((times)[0] < 0.25) {
        $_->(9000) for @steps;
    }
}

# Its samples are in another file than its first statement, so it has no start line.
my $template = eval qq{sub { my \$n;\n#line 70 "page.tt"\n\$n++ for 1 .. 9000 }};

outer(
    sub {
        my $sum;    # starts: main::__ANON__
        $sum += $_ for 1 .. 9000;
    },
    sub ($count) {    # starts: main::__ANON__
        my $sum;
        $sum -= $_ for 1 .. $count;
    },
    $template,
);
