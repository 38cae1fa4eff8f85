# Each function's start line ends in a comment that gives its name.

def outer(*steps) # starts: Object#outer

  while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < 0.25
    steps[0].call
    steps[1].call
  end
end

first = proc do # starts: block in <main>
  ("ab" * 9000).count("a")
end
second = proc do # starts: block in <main>
  ("ab" * 9000).count("b")
end
outer(first, second)
