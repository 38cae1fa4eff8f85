# Known stacks. Usage: scenes.pl SECONDS SCENE..., where each scene runs for that much CPU time.
# It uses no module where it can, so that a bare interpreter runs it.
BEGIN { $^H |= 0x800000 }    # use utf8

my $seconds = shift;
$| = 1;

sub cpu;    # see the end

sub spin {
    my $total = 0;
    $total += $_ * $_ for 1 .. shift;
    return $total;
}

sub burn {
    my $until = cpu() + $seconds;
    spin(20000) while cpu() < $until;
    return 0;
}

package Grid {
    sub area { main::spin(shift) }
    sub café { main::burn() }
    sub TIESCALAR { bless [] }
    sub FETCH { main::burn() }
}

sub heavy { spin(250_000) }
sub medium { Grid::area(150_000) }
sub light { eval { spin(100_000) } }

# Three subs share the time about 5:3:2. It ends by printing the CPU time of each.
sub steady {
    my @subs = (\&heavy, \&medium, \&light);
    my @times = (0, 0, 0);
    my $clock = eval { require Time::HiRes; \&Time::HiRes::clock } || \&cpu;
    print "ready\n";
    while ($times[0] + $times[1] + $times[2] < $seconds) {
        for my $i (0 .. 2) {
            my $start = $clock->();
            $subs[$i]->();
            $times[$i] += $clock->() - $start;
        }
    }
    print "@times\n";
}

sub plain { burn() }
sub accented { Grid::café() }
sub closure { my $n = 1; sub { $n + burn() }->() }
sub string_eval { eval 'burn(); 1' or die }
sub tied_scalar { tie my $value, 'Grid'; my $copy = $value }
sub sort_block { my @sorted = sort { burn() || $a <=> $b } 2, 1 }
sub from_xs { require List::Util; List::Util::first(sub { burn() }, 1) }
sub recurse { $_[0] ? recurse($_[0] - 1) : burn() }
sub deep { recurse(200) }
sub worker { burn() }
sub forks { fork or do { worker(); exit }; wait }
sub threads { require threads; threads->create(\&worker)->join }
sub nap { select undef, undef, undef, shift }
sub naps { nap($seconds / 10) for 1 .. 10 }
sub long_nap { print "ready\n"; nap(600) }
sub sort_call { my @sorted = sort { burn() } 2, 1 }
sub in_pattern { "a" =~ /a(?{ burn() })/ }
sub parked { my @sorted = sort { eval 'long_nap()' } 2, 1 }

# Most of the time goes to entering and leaving subs and blocks, where contexts are half filled.
sub tiny_a { $_[0] + 1 }
sub tiny_b { $_[0] + 2 }
sub calls_a { my $n = 0; for my $i (1 .. 500) { $n = tiny_a($n) } $n }
sub calls_b { my $n = 0; for my $i (1 .. 500) { $n = tiny_b($n) } $n }
sub sorts { my @sorted = sort { abs($a) <=> abs($b) } map { $_ * 7919 % 101 } 1 .. 100 }

sub brief_calls {
    my $until = cpu() + $seconds;
    calls_a(), calls_b(), sorts() while cpu() < $until;
}

# Each sub is freed before the next is compiled, which then gets its memory.
sub reused_code {
    for my $number (1 .. 20) {
        my $name = "made_$number";
        my $until = cpu() + $seconds / 20;
        eval "sub $name { spin(20000) while cpu() < \$_[0] } 1" or die;
        &$name($until);
        delete $::{$name};
    }
}

# Each closure has the statements of the last, and often its address.
sub renamed_closures {
    require Sub::Util;
    for my $number (1 .. 6) { Sub::Util::set_subname("twin_$number", sub { burn() + $number })->() }
}

# Each thread compiles its sub into the memory that the last one gave back.
sub threads_in_turn {
    require threads;
    'threads'->create(sub { eval "sub twin_$_[0] { burn() } twin_$_[0]()" }, $_)->join for 1 .. 6;
}

# The guard is destroyed while a statement of another file is still the current one.
sub Guard::DESTROY { burn() }
sub guarded { my $guard = bless [], 'Guard'; thrower() }
sub unwinding { eval "#line 1 thrower.pl\nsub thrower { die }"; eval { guarded() } }

# CPU time. It leaves out a stall of the machine, as workload.h does.
sub cpu {
    my ($user, $system) = times;
    my ($spent, $most) = ($user + $system - $clock, 3 * $last + 0.02);
    $clock = $user + $system;
    $last = $spent < 0 ? 0 : $spent < $most ? $spent : $most;
    return $worked += $last;
}

&$_() for @ARGV;
