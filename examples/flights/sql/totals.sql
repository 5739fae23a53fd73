select count(*) as flights,
       sum(distance) as miles,
       count(*) - count(tailnum) as missing_tail_numbers
from flights
