drop table if exists airline_summary;
create table airline_summary as
select carrier,
       airline,
       count(*) as flights,
       sum(distance) as miles,
       round(avg(arr_delay), 2) as mean_delay
from flights join airlines using (carrier)
group by carrier, airline;
