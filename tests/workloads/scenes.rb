# Known stacks. Usage: scenes.rb SECONDS SCENE..., where each scene runs for that much CPU time.
# It needs no library, and its loops are `while`, which makes no frame in any version.
SECONDS = Float(ARGV.shift)
$stdout.sync = true

$clock = $last = $worked = 0.0

def clock = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)

# CPU time. It leaves out a stall of the machine, as workload.h does.
def cpu
  now = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID)
  spent = now - $clock
  most = $last * 3.0 + 0.005
  $clock = now
  $last = spent < 0.0 ? 0.0 : spent < most ? spent : most
  $worked += $last
end

def spin(count)
  total = 0
  total = (total + count) & 0xffff while (count -= 1) > 0
  total
end

def burn(seconds = SECONDS)
  stop = cpu + seconds
  spin(100_000) while cpu < stop
  0
end

module Shapes
  module Named
    def describe = burn
    def self.catalog = burn
  end

  class Grid
    include Named
    @rows = @columns = 8
    def self.load = burn
    def area(count) = spin(count)
    def café = burn
    def cells = [1].index { [1].index { burn } }
    def matched = "a" =~ /a/ && burn
    def escaped = proc { burn }
    define_method(:defined) { burn }

    def rescued
      raise "planned"
    rescue RuntimeError
      burn
    end
  end

  class Tile < Grid
    alias_method :old_describe, :describe
    alias_method :old_café, :café
    def café = old_café
  end

  Copy = Grid.dup

  # It has another instance variable before it gets its name.
  Late = Class.new { @title = "Wrong".freeze; def run = burn }
end

GRID = Shapes::Grid.new

def heavy(unit) = spin(5 * unit)
def medium(unit) = GRID.area(3 * unit)
def light(unit) = [2 * unit].index { |count| spin(count) }

# Three methods share the time about 5:3:2. It ends by printing the CPU time of each.
def steady
  times = [0, 0, 0]
  40.times { heavy(100); medium(100); light(100); clock } # for a JIT to compile them
  start = clock
  spin(2_000_000)
  unit = (2_000_000 * 0.008 / (clock - start)).to_i # 8 ms, with a JIT or without
  puts "ready"
  while times.sum < SECONDS
    start = clock
    heavy(unit)
    times[0] -= start - (start = clock)
    medium(unit)
    times[1] -= start - (start = clock)
    light(unit)
    times[2] += clock - start
  end
  puts times.join(" ")
end

def plain = burn
def count_down(count) = (count -= 1 while count > 0)
def counting = (count_down(1_000_000) while cpu < SECONDS)
def singleton = Shapes::Grid.load
def mixed_in = GRID.describe
def of_module = Shapes::Named.catalog
def accented = GRID.café
def aliased = Shapes::Tile.allocate.café
def aliased_mixin = Shapes::Tile.allocate.old_describe
def copied_class = Shapes::Copy.allocate.café
def nested_blocks = GRID.cells
def after_match = GRID.matched
def escaped_block = GRID.escaped.call
def by_define_method = GRID.defined
def in_rescue = GRID.rescued
def named_late = Shapes::Late.new.run
def anonymous = Class.new { def run = burn }.allocate.run
def of_one_object = Object.new.tap { |one| def one.run = burn }.run
def string_eval = eval("burn")
def operator = [Class.new { def <=>(_) = burn }.allocate] <=> [1]
def recurse(depth) = depth > 0 ? recurse(depth - 1) : burn
def deep = recurse(200)
def worker = burn
def threads = Thread.new { worker }.join
def fibers = Fiber.new { worker }.resume
def enumerator = Enumerator.new { |out| out << worker }.next
def nap(seconds) = sleep(seconds)

def forks
  return Process.wait if fork

  worker
  exit!
end

def naps
  count = 10
  nap(SECONDS / 10) while (count -= 1) >= 0
end

def long_nap
  puts "ready"
  nap(600)
end

def parked = [1].index { Shapes::Grid.instance_eval { long_nap } }

# Most of the time goes to entering and leaving methods and blocks.
def tiny_a(number) = number + 1
def tiny_b(number) = number + 2
def calls_a(number = 0) = (number = tiny_a(number) while number < 500)
def calls_b(number = 0) = (number = tiny_b(number) while number < 1000)
NUMBERS = Array.new(100, 1)
def yields = NUMBERS.index { |number| number < 0 }

def brief_calls
  stop = cpu + SECONDS
  (calls_a; calls_b; yields) while cpu < stop
end

# Each method is freed before the next is compiled, which then gets its memory.
def reused_code(number = 0)
  while (number += 1) <= 20
    Object.class_eval "def made_#{number} = burn(SECONDS / 20)"
    __send__ "made_#{number}"
    Object.remove_method "made_#{number}"
    GC.start
  end
end

# Each class borrows one definition, and is freed before the next is made.
def reused_classes(number = 0)
  method = Shapes::Named.instance_method(:describe)
  while (number += 1) <= 20
    Object.const_set("Made#{number}", Class.new).define_method(:describe, method)
    eval "def via_#{number} = Made#{number}.allocate.describe; via_#{number}"
    Object.remove_method "via_#{number}"
    Object.__send__ :remove_const, "Made#{number}"
    GC.start
  end
end

def reused_evals(number = 0)
  while (number += 1) <= 20
    eval "[1].index { burn(SECONDS / 20) }", nil, "made_#{number}.rb"
    GC.start
  end
end

# Classes, methods and their names are made among garbage, so that compaction moves them.
def compacted(number = 0)
  garbage = Array.new(50_000) { +"garbage" }
  Object.class_eval "class MovedA; def first = burn(SECONDS / 10); end"
  Object.class_eval "class MovedB; def second = burn(SECONDS / 10); end"
  while (number += 1) <= 5
    MovedA.allocate.first
    garbage.pop(10_000)
    GC.compact
    MovedB.allocate.second
  end
end

__send__(ARGV.shift) until ARGV.empty?
